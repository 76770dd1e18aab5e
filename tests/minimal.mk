.PHONY: test-minimal

test-minimal: build ## Build a program with one model's kernels, run it and check its size
	tests/minimal.sh
