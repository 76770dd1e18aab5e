.PHONY: bench-nnapi

# A convolution network through NNAPI, against the same network through the C++ API.
bench-nnapi: configure
	cmake --build build/release --target nnapi_bench
	build/release/bin/nnapi_bench
