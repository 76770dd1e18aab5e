# Estimates circlet's and LiteRT's cycles on emulated Arm cores; see docs/arm.md.
#   make bench-arm ARM_MODELS='a.tflite b.tflite' ARM_FLAGS='--cores a76 --profile 8'
ARM_MODELS ?= examples/demo/model.tflite
ARM_WORK = build/arm-sim
ARM_LITERT = $(shell grep '^ai-edge-litert' requirements/peers.txt)
ARM_C_FLAGS = -std=c2x -O2 -Wall -Wextra
ARM_LINK = aarch64-linux-gnu-gcc $(ARM_C_FLAGS) bench/arm/driver.c -L$(1) -Wl,-rpath,$(abspath $(1))

.PHONY: bench-arm

bench-arm: ## Simulate circlet and LiteRT on Arm cores
	@tools/apt.sh $(BUILD_PACKAGES) g++-aarch64-linux-gnu qemu-user googletest llvm-22 python3-pip
	@cmake --preset aarch64 --log-level=WARNING >/dev/null
	cmake --build build/aarch64 --target tensorflowlite_c
	test -d $(ARM_WORK)/peer || python3 -m pip install -q --no-deps --only-binary=:all: \
	    --platform manylinux_2_27_aarch64 --python-version 3.11 --target $(ARM_WORK)/peer $(ARM_LITERT)
	$(CC) $(ARM_C_FLAGS) -shared -fPIC bench/arm/trace_plugin.c -o $(ARM_WORK)/trace_plugin.so
	$(call ARM_LINK,build/aarch64/lib) -Iinclude -ltensorflowlite_c -o $(ARM_WORK)/circlet
	$(call ARM_LINK,build/aarch64/lib) -Iinclude -DFAST -ltensorflowlite_c -o $(ARM_WORK)/fast
	$(call ARM_LINK,$(ARM_WORK)/peer/ai_edge_litert) -DUSE_LITERT -lLiteRt -o $(ARM_WORK)/litert
	python3 bench/arm/armsim.py $(ARM_WORK) $(ARM_MODELS) $(ARM_FLAGS)
