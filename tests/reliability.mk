FUZZ_SECONDS ?= 900
CORRUPTIONS ?= 20000
SEEDING_TESTS := $(addsuffix _test,core cpu formats ops_math ops_nn ops_tensor)
# ThreadSanitizer in GCC 12 cannot start under the wide address randomization of newer kernels.
WITHOUT_ASLR := setarch -R

.PHONY: configure-asan test-asan test-tsan test-corruptions fuzz-seeds fuzz

configure-asan:
	@tools/apt.sh $(BUILD_PACKAGES) clang libclang-rt-dev llvm procps xz-utils
	@cmake --preset asan --log-level=WARNING >/dev/null

test-asan: configure-asan
	cmake --build build/asan
	$(WITHOUT_ASLR) ctest --test-dir build/asan --output-on-failure -j2

test-tsan:
	@tools/apt.sh $(BUILD_PACKAGES)
	@cmake --preset tsan --log-level=WARNING >/dev/null
	cmake --build build/tsan --target core_test plugins_test shared_test
	$(WITHOUT_ASLR) ctest --test-dir build/tsan --output-on-failure -j2 -R '^(core|plugins)$$'
	$(WITHOUT_ASLR) build/tsan/bin/shared_test --gtest_brief=1 --gtest_filter='Models.*/default_parallel'

test-corruptions: configure
	$(if $(CIRCLET_SHARED_DIR),,$(error $@ needs CIRCLET_SHARED_DIR))
	cmake --build build/release --target corrupt_models
	build/release/bin/corrupt_models 0 $(CORRUPTIONS) $(CIRCLET_SHARED_DIR)/models/*/model.*

# The models and arrays that the conformance tests and the C++ tests build. The graph fuzzer's
# corpus refers to them by number, so it goes with them.
fuzz-seeds:
	rm -rf build/fuzz/written build/fuzz/graph/corpus
	mkdir -p build/fuzz/written
	$(MAKE) conformance CONFORMANCE_FLAGS=--basetemp=build/fuzz/written/conformance
	cmake --build build/release --target $(SEEDING_TESTS)
	for test in $(SEEDING_TESTS); do \
	  CIRCLET_SEED_DIR=build/fuzz/written build/release/bin/$$test --gtest_brief=1 || exit; done
	python3 tests/fuzz/gather_seeds.py build/fuzz/written build/fuzz/seeds
	@tools/venv.sh dev
	PYTHONPATH=tests/cli build/venv/dev/bin/python tests/fuzz/llm_seeds.py build/fuzz/seeds/llm

# Also reports which operators the graph fuzzer has run.
fuzz: configure-asan fuzz-seeds
	cmake --build build/asan --target fuzzers
	$(WITHOUT_ASLR) tests/fuzz/fuzz.sh $(FUZZ_SECONDS)
