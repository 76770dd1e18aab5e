# Thin rules over the CMake presets. Each installs the Debian packages that it needs.

BUILD_PACKAGES := g++ cmake ninja-build flatbuffers-compiler libflatbuffers-dev libhwy-dev libfmt-dev libkissfft-dev \
                  libxxhash-dev nlohmann-json3-dev libminizip-dev zlib1g-dev libcli11-dev libstb-dev libgtest-dev libgmock-dev \
                  libbenchmark-dev libexif-dev libjpeg62-turbo-dev libpng-dev libhdf5-dev opencl-c-headers \
                  libpcre2-dev libprotozero-dev libsentencepiece-dev libutf8proc-dev
PYTEST := build/venv/dev/bin/python -m pytest -q

.PHONY: build demo test test-cpp test-cli configure dev-venv lint format clean
.DEFAULT_GOAL := build
.NOTPARALLEL:

configure:
	@tools/apt.sh $(BUILD_PACKAGES)
	@cmake --preset release --log-level=WARNING >/dev/null

build: configure
	cmake --build build/release --target product

demo: configure
	cmake --build build/release --target circlet_cli
	build/release/bin/circlet run examples/demo/model.tflite --input examples/demo/picture.png \
	    --labels examples/demo/labels.txt

# With CIRCLET_SHARED_DIR set, the tests on third-party models and operator cases run too.
test: test-cpp test-cli

test-cpp: configure
	@tools/apt.sh xz-utils
	cmake --build build/release
	ctest --test-dir build/release --output-on-failure -j2
	@# CTest hides what passing tests say: here, the instruction sets that this machine lacks.
	@build/release/bin/cpu_test --gtest_brief=1 --gtest_filter='MicroKernels.*'

test-cli: build dev-venv
	$(PYTEST) tests/cli

dev-venv:
	@tools/venv.sh dev

lint: python-package dev-venv
	@tools/apt.sh git clang-format clang-tidy
	tools/lint.sh

format: dev-venv
	@tools/apt.sh git clang-format
	git ls-files '*.cc' '*.c' '*.h' | xargs clang-format -i
	build/venv/dev/bin/ruff format .

clean:
	rm -rf build dist

include $(wildcard */*.mk plugins/*/*.mk)
