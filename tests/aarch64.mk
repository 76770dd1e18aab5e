# The cpu back end's tests on emulated Arm cores. Emulated floats are slow, so every test runs on a
# core with plain NEON, and only those of the dot-product kernels on one that has them all. A core
# without i8mm shows that none of its instructions is reached there.
AARCH64_TEST = seq 0 1 | xargs -P2 -I{} env GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX={} \
    qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu $(1) build/aarch64/bin/cpu_test --gtest_brief=1 --gtest_filter='$(2)'

# The shared models that take seconds under emulation.
AARCH64_MODELS = Models.mlperf_*/default:Models.tflm_*_int8/default:Models.coral_mobilenet*/default

.PHONY: test-aarch64

test-aarch64:
	@tools/apt.sh $(BUILD_PACKAGES) g++-aarch64-linux-gnu qemu-user googletest
	@cmake --preset aarch64 --log-level=WARNING >/dev/null
	cmake --build build/aarch64 --target cpu_test $(if $(CIRCLET_SHARED_DIR),shared_test)
	$(call AARCH64_TEST,cortex-a53,*)
	$(call AARCH64_TEST,max,MicroKernels.*:FastPrecision.*:Quantized*:CpuHybrid.*)
	$(call AARCH64_TEST,cortex-a76,QuantizedChain.MatchesRef*:QuantizedPool.MatchesRef:QuantizedResize.*)
ifdef CIRCLET_SHARED_DIR
	printf '%s\n' cortex-a53 cortex-a76 max | xargs -P2 -I{} qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu {} \
	    build/aarch64/bin/shared_test --gtest_brief=1 --gtest_filter='$(AARCH64_MODELS)'
endif
