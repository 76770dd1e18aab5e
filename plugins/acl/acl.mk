# The Arm Compute Library back ends; see docs/acl.md. Nothing else needs these rules.
ACL_DIR := $(CURDIR)/build/acl
ACL_HOST := $(if $(filter aarch64,$(shell uname -m)),arm64,amd64)
# On an Arm machine acl_neon is part of the usual build. Elsewhere it is cross-built, for qemu.
ifeq ($(ACL_HOST),arm64)
ACL_NEON_PRESET := release
else
ACL_NEON_PRESET := aarch64
ACL_NEON_PACKAGES := g++-aarch64-linux-gnu qemu-user
ACL_NEON_EMULATOR := qemu-aarch64 -cpu cortex-a76 -L /usr/aarch64-linux-gnu
# The newest core, with SVE and SME, is slow to emulate, so it gets only the small tests.
ACL_NEON_ALSO := CIRCLET_TEST_ACL=acl_neon qemu-aarch64 -cpu max -L /usr/aarch64-linux-gnu \
    build/aarch64/bin/acl_test --gtest_brief=1 --gtest_filter='Acl/Operator.*'
endif
# Debian 13 has version 24.11.
ACL_FETCH = tools/debian_root.sh --from trixie $(1) $(ACL_DIR)/$(1) libarm-compute-dev
# Runs a GoogleTest program in two halves at once.
ACL_IN_HALVES := seq 0 1 | xargs -P2 -I{} env GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX={} GTEST_BRIEF=1

.PHONY: acl-cl acl-neon test-acl test-acl-cl test-acl-neon

acl-cl: configure ## Fetch ACL and build the acl_cl back end
	@tools/apt.sh ocl-icd-opencl-dev
	$(call ACL_FETCH,$(ACL_HOST))
	cmake --preset release --log-level=WARNING -DCIRCLET_ACL_PREFIX=$(ACL_DIR)/$(ACL_HOST)/usr
	cmake --build build/release --target circlet_backend_acl_cl

acl-neon: configure ## Fetch ACL and build the acl_neon back end
	@tools/apt.sh $(ACL_NEON_PACKAGES)
	$(call ACL_FETCH,arm64)
	cmake --preset $(ACL_NEON_PRESET) --log-level=WARNING -DCIRCLET_ACL_PREFIX=$(ACL_DIR)/arm64/usr
	cmake --build build/$(ACL_NEON_PRESET) --target circlet_backend_acl_neon

test-acl: test-acl-cl test-acl-neon ## Test both against ref

# The shared operator cases are left to acl_neon, because PoCL would compile a kernel for each.
test-acl-cl: acl-cl
	@tools/apt.sh pocl-opencl-icd
	cmake --build build/release --target acl_test
	$(ACL_IN_HALVES) CIRCLET_TEST_ACL=acl_cl POCL_CACHE_DIR=$(ACL_DIR)/pocl-cache \
	    build/release/bin/acl_test --gtest_filter='-*SharedCases*'

test-acl-neon: acl-neon
	cmake --build build/$(ACL_NEON_PRESET) --target acl_test
	ctest --test-dir build/$(ACL_NEON_PRESET) --output-on-failure -R unpack_cases
	$(ACL_IN_HALVES) CIRCLET_TEST_ACL=acl_neon $(ACL_NEON_EMULATOR) build/$(ACL_NEON_PRESET)/bin/acl_test
	$(ACL_NEON_ALSO)
