.PHONY: bench-runtime

# The executors' overhead, how compiling scales, a model of over 2 GB, and the arena of each shared model.
bench-runtime: configure
	cmake --build build/release --target runtime_bench
	build/release/bin/runtime_bench $(if $(CIRCLET_SHARED_DIR),$(wildcard $(CIRCLET_SHARED_DIR)/models/*/model.*))
