# The cpu back end's tests on emulated Arm cores: with i8mm, with the dot product, and with neither.
AARCH64_CPUS ?= max cortex-a76 cortex-a53
AARCH64_TEST = qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu $$cpu build/aarch64/bin/cpu_test --gtest_brief=1
# `max` runs every test on all three sets of kernels. The lesser cores only have to show that no
# instruction beyond theirs is reached.
AARCH64_SHORT_FILTER := QuantizedChain.MatchesRef*:QuantizedPool.MatchesRef:QuantizedResize.*

.PHONY: test-aarch64

test-aarch64:
	@tools/apt.sh $(BUILD_PACKAGES) g++-aarch64-linux-gnu qemu-user googletest
	@cmake --preset aarch64 --log-level=WARNING >/dev/null
	cmake --build build/aarch64 --target cpu_test
	@for cpu in $(AARCH64_CPUS); do \
	  echo "qemu-aarch64 -cpu $$cpu"; \
	  filter='$(AARCH64_SHORT_FILTER)'; [ $$cpu != max ] || filter='*'; \
	  $(AARCH64_TEST) --gtest_filter="$$filter" || exit; \
	done
