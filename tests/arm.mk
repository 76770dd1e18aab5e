# Tests on emulated Arm cores. Emulated floats are slow, so each core gets only part of them.

# $(call arm_test,EMULATOR,PROGRAM,FILTER) runs a GoogleTest program in two halves at once.
arm_test = seq 0 1 | xargs -P2 -I{} env GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX={} \
    $(1) $(2) --gtest_brief=1 --gtest_filter='$(strip $(3))'
aarch64_test = $(call arm_test,qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu $(1),build/aarch64/bin/$(2)_test,$(3))
armhf_test = $(call arm_test,qemu-arm -L build/armhf-root -cpu cortex-a7,build/armhf/bin/$(1)_test,$(2))

.PHONY: test-aarch64 test-armhf

# Every test runs on a core with plain NEON, and those of the dot-product kernels on one that has
# them all. A core without i8mm shows that none of its instructions is reached there.
test-aarch64:
	@tools/apt.sh $(BUILD_PACKAGES) g++-aarch64-linux-gnu qemu-user googletest
	@cmake --preset aarch64 --log-level=WARNING >/dev/null
	cmake --build build/aarch64 --target cpu_test $(if $(CIRCLET_SHARED_DIR),shared_test)
	$(call aarch64_test,cortex-a53,cpu,*)
	$(call aarch64_test,max,cpu,MicroKernels.*:FastPrecision.*:Quantized*:CpuHybrid.*:CpuBlocks.*)
	$(call aarch64_test,cortex-a76,cpu,QuantizedChain.MatchesRef*:QuantizedPool.MatchesRef:QuantizedResize.*:CpuBlocks.*)
ifdef CIRCLET_SHARED_DIR
	$(call aarch64_test,cortex-a53,shared,Models.*/default)
	$(call aarch64_test,cortex-a76,shared,Models.*/default)
	$(call aarch64_test,max,shared,Models.*/default)
endif

# Of the command line's tests, those that load a library into or from this machine's code are left out.
test-armhf: build-armhf dev-venv
	cmake --build build/armhf --target cpu_test tflite_c_test $(if $(CIRCLET_SHARED_DIR),shared_test)
	$(call armhf_test,cpu,-FloatLayers.RandomNetworksMatch:FloatLayers.*Holes*:FloatLayers.Plans*)
	$(call armhf_test,tflite_c,*)
	QEMU_LD_PREFIX=$(CURDIR)/build/armhf-root QEMU_CPU=cortex-a7 CIRCLET_CLI=build/armhf/bin/circlet \
	    CIRCLET_EMULATOR=qemu-arm $(PYTEST) tests/cli -o python_files='test_*.py on_armhf.py' \
	    -k 'not test_ggma and not from_a_library'
ifdef CIRCLET_SHARED_DIR
	ctest --test-dir build/armhf --output-on-failure -R unpack_cases
	$(call armhf_test,shared,Models.*/default:Cases.*:Faults.*)
endif
