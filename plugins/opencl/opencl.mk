.PHONY: test-opencl bench-gpu

# On PoCL where there is no GPU. It would otherwise compile each kernel again for its work group.
OPENCL_TEST_ENV := XDG_CACHE_HOME=$(CURDIR)/build/cache POCL_WORK_GROUP_SPECIALIZATION=0

test-opencl: configure
	@tools/apt.sh pocl-opencl-icd ocl-icd-libopencl1
	cmake --build build/release --target opencl_test
	$(OPENCL_TEST_ENV) build/release/bin/opencl_test --gtest_brief=1

# Needs an NVIDIA GPU, and a python3 with PyTorch and torchvision.
bench-gpu: configure
	cmake --build build/release --target gpu_bench circlet_backend_opencl
	python3 bench/gpu/compare.py
	python3 bench/gpu/compare.py --fast mobilenet_v2 resnet50 smollm2
