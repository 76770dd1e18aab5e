# The wheel and the Debian package, which land in dist/, and their tests. See docs/installing.md.

.PHONY: python-package wheel deb test-python test-python-clients test-deb test-pip-source bench-python \
        wheel-aarch64 test-wheel-aarch64

# What auditwheel copies into the wheel: minizip, and the libraries for pictures and text.
BUNDLED_PACKAGES := libminizip1;libpcre2-8-0;libsentencepiece0;libutf8proc2;libexif12;libjpeg62-turbo;libpng16-16
WHEEL_TOOLS := PATH="$(CURDIR)/build/venv/wheel/bin:$$PATH"

# $(call make_wheel,ARCHITECTURE,ENVIRONMENT,PIP_FLAGS).
define make_wheel
	@tools/apt.sh $(BUILD_PACKAGES) python3-dev
	@tools/venv.sh wheel
	rm -f build/raw-wheel/*.whl dist/*_$(1).whl
	$(WHEEL_TOOLS) $(2) pip wheel --quiet --no-build-isolation --no-deps \
	    --wheel-dir build/raw-wheel '-Ccmake.define.CIRCLET_BUNDLED_PACKAGES=$(BUNDLED_PACKAGES)' $(3) .
	$(WHEEL_TOOLS) $(2) auditwheel repair --wheel-dir dist build/raw-wheel/*.whl
	@test -n "$$(find dist -name '*_$(1).whl' -size -10000000c)" || { echo 'The wheel is over 10 MB'; exit 1; }
endef

WHEEL = dist/*_$(shell uname -m).whl

# $(call install_wheel,ENVIRONMENT). Python imports the installed package, never the checkout's.
define install_wheel
	@tools/venv.sh $(1)
	build/venv/$(1)/bin/pip install --quiet --force-reinstall --no-deps $(WHEEL)
endef

# The package in build/release/python, for PYTHONPATH. It is much quicker to rebuild than the wheel.
python-package: configure
	@tools/apt.sh python3-dev
	@tools/venv.sh wheel
	@cmake -B build/release --log-level=WARNING -DCIRCLET_BUILD_PYTHON=ON \
	    -DPython_EXECUTABLE=$(CURDIR)/build/venv/wheel/bin/python >/dev/null
	cmake --build build/release --target product _native

wheel:
	$(call make_wheel,$(shell uname -m))

deb: build
	@tools/apt.sh dpkg-dev file
	cpack --config build/release/CPackConfig.cmake -B build/release/package
	mkdir -p dist && mv build/release/package/*.deb dist

test-python: wheel
	@tools/apt.sh python3-venv
	tests/python/run_installed.sh pip $(WHEEL)
	$(call install_wheel,python-tests)
	build/venv/python-tests/bin/pytest -q tests/python --ignore tests/python/clients

test-python-clients: wheel
	@tools/apt.sh dataset-fashion-mnist
	@tools/venv.sh oracle
	$(call install_wheel,python-clients)
	build/venv/python-clients/bin/pip install --quiet --no-deps basic-pitch==0.4.0
	build/venv/python-clients/bin/pytest -q tests/python/clients

test-deb: deb
	tests/python/run_installed.sh deb dist/*_$(shell dpkg --print-architecture).deb

# Builds the last commit from nothing.
test-pip-source:
	@tools/apt.sh $(BUILD_PACKAGES) python3-dev python3-venv git
	tests/python/run_installed.sh pip git+file://$(CURDIR)

bench-python: wheel
	$(call install_wheel,python-tests)
	cd tests/cli && ../../build/venv/python-tests/bin/python -c 'import model_file as m; \
	    open("../../build/one_node.tflite", "wb").write(m.encode(m.unary(m.NEG)))'
	build/venv/python-tests/bin/python bench/python_overhead.py build/one_node.tflite \
	    examples/demo/model.tflite

ARM64_ROOT := $(CURDIR)/build/arm64-root
ARM64_LIBRARIES := $(ARM64_ROOT)/usr/lib/aarch64-linux-gnu:$(ARM64_ROOT)/lib/aarch64-linux-gnu
# The wheel is for the version of Python that builds it, which Debian must have too.
PYTHON_VERSION = $(shell python3 -c 'import sysconfig; print(sysconfig.get_python_version())')
ARM64_PYTHON_HEADERS = $(ARM64_ROOT)/usr/include/python$(PYTHON_VERSION)
ARM64_WHEEL_ENVIRONMENT = _PYTHON_HOST_PLATFORM=linux-aarch64 AUDITWHEEL_LD_LIBRARY_PATH=$(ARM64_LIBRARIES) \
    SETUPTOOLS_EXT_SUFFIX=.cpython-$(subst .,,$(PYTHON_VERSION))-aarch64-linux-gnu.so
ARM64_WHEEL_FLAGS = $(addprefix -Ccmake.define.,CMAKE_TOOLCHAIN_FILE=$(CURDIR)/cmake/aarch64.cmake \
    Python_INCLUDE_DIR=$(ARM64_PYTHON_HEADERS))

wheel-aarch64: arm64-root
	@tools/apt.sh python3
	tools/debian_root.sh arm64 $(ARM64_ROOT) python$(PYTHON_VERSION) libpython$(PYTHON_VERSION)-dev
	@# Debian's own pyconfig.h only includes this one, from a folder that is not on our path.
	cp $(ARM64_ROOT)/usr/include/aarch64-linux-gnu/python$(PYTHON_VERSION)/pyconfig.h $(ARM64_PYTHON_HEADERS)
	$(call make_wheel,aarch64,$(ARM64_WHEEL_ENVIRONMENT),$(ARM64_WHEEL_FLAGS))

test-wheel-aarch64: wheel-aarch64
	@tools/apt.sh python3-pip
	tests/python/run_installed.sh qemu dist/*_aarch64.whl $(ARM64_ROOT) $(PYTHON_VERSION)
