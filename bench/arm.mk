# Estimates circlet's and its peers' cycles on emulated Arm cores; see docs/arm.md.
#   make bench-arm ARM_MODELS='a.tflite b.tflite' ARM_FLAGS='--cores a76 --profile 8'
#   make bench-arm-llm ARM_LLM_MODELS=a.gguf ARM_FLAGS='--cores a76 --steps decode'
ARM_MODELS ?= examples/demo/model.tflite
ARM_WORK = build/arm-sim
ARM_LITERT = $(shell grep '^ai-edge-litert' requirements/peers.txt)
ARM_C_FLAGS = -std=c2x -O2 -Wall -Wextra
ARM_LINK = aarch64-linux-gnu-gcc $(ARM_C_FLAGS) bench/arm/driver.c -L$(1) -Wl,-rpath,$(abspath $(1))

.PHONY: bench-arm bench-arm-llm

bench-arm: $(ARM_WORK)/trace_plugin.so ## Simulate circlet and LiteRT on Arm cores
	@tools/apt.sh $(BUILD_PACKAGES) g++-aarch64-linux-gnu qemu-user googletest llvm-22 python3-pip
	@cmake --preset aarch64 --log-level=WARNING >/dev/null
	cmake --build build/aarch64 --target tensorflowlite_c
	test -d $(ARM_WORK)/peer || python3 -m pip install -q --no-deps --only-binary=:all: \
	    --platform manylinux_2_27_aarch64 --python-version 3.11 --target $(ARM_WORK)/peer $(ARM_LITERT)
	$(call ARM_LINK,build/aarch64/lib) -Iinclude -ltensorflowlite_c -o $(ARM_WORK)/circlet
	$(call ARM_LINK,build/aarch64/lib) -Iinclude -DFAST -ltensorflowlite_c -o $(ARM_WORK)/fast
	$(call ARM_LINK,$(ARM_WORK)/peer/ai_edge_litert) -DUSE_LITERT -lLiteRt -o $(ARM_WORK)/litert
	python3 bench/arm/armsim.py $(ARM_WORK) $(ARM_MODELS) $(ARM_FLAGS)

$(ARM_WORK)/trace_plugin.so: bench/arm/trace_plugin.c bench/arm/mark.h
	@tools/apt.sh $(BUILD_PACKAGES)
	@mkdir -p $(@D)
	$(CC) $(ARM_C_FLAGS) -shared -fPIC $< -o $@

ARM_LLM_MODELS ?= $(LLM_DIR)/135M-Q4_0.gguf $(LLM_DIR)/135M-Q8_0.gguf
ARM_LLM_LIBRARIES = $(CURDIR)/build/aarch64-product/lib
ARM_LLM_ROOT = build/arm64-root

bench-arm-llm: configure-aarch64 llm-venv $(ARM_WORK)/trace_plugin.so ## Simulate circlet and llama.cpp on Arm cores
	@tools/apt.sh llvm-22
	cmake --build build/aarch64-product --target circlet_llm
	$(if $(filter $(LLM_DIR)/%,$(ARM_LLM_MODELS)),$(LLM_PYTHON) -m bench.llm.prepare $(LLM_DIR))
	aarch64-linux-gnu-g++ -std=c++20 -O2 -Iinclude bench/arm/llm_driver.cc -o $(ARM_WORK)/llm-circlet \
	    -L$(ARM_LLM_LIBRARIES) -lcirclet-llm -Wl,-rpath,$(ARM_LLM_LIBRARIES) \
	    -Wl,-rpath-link,$(ARM_LLM_ROOT)/lib/aarch64-linux-gnu:$(ARM_LLM_ROOT)/usr/lib/aarch64-linux-gnu
	$(LLM_PYTHON) -m bench.arm.llmsim $(ARM_WORK) $(LLM_DIR) $(ARM_LLM_MODELS) $(ARM_FLAGS)
