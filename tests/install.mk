# Installs into the build folder, moves the result, and builds and runs the examples against it alone.
INSTALL_TEST := $(CURDIR)/build/install-test

.PHONY: test-install
test-install: build
	@tools/apt.sh pkgconf
	tests/install_test.sh build/release $(INSTALL_TEST)
