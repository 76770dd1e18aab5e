API_MODELS ?= examples/demo/model.tflite

.PHONY: bench-api
bench-api: configure ## Time models through the nnfw and TFLite C libraries, beside the C++ API
	cmake --build build/release --target api_bench
	build/release/bin/api_bench $(API_MODELS)
