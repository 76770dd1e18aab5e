# The cpu back end's tests on emulated Arm cores. Emulated floats are slow, so every test runs on a
# core with plain NEON, and only those of the dot-product kernels on one that has them all. A core
# without i8mm shows that none of its instructions is reached there.
AARCH64_TEST = seq 0 1 | xargs -P2 -I{} env GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX={} \
    qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu $(1) build/aarch64/bin/cpu_test --gtest_brief=1 --gtest_filter='$(2)'

.PHONY: test-aarch64

test-aarch64:
	@tools/apt.sh $(BUILD_PACKAGES) g++-aarch64-linux-gnu qemu-user googletest
	@cmake --preset aarch64 --log-level=WARNING >/dev/null
	cmake --build build/aarch64 --target cpu_test
	$(call AARCH64_TEST,cortex-a53,*)
	$(call AARCH64_TEST,max,Quantized*:CpuHybrid.*)
	$(call AARCH64_TEST,cortex-a76,QuantizedChain.MatchesRef*:QuantizedPool.MatchesRef:QuantizedResize.*)
