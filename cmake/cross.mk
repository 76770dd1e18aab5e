# Cross builds of everything that is installed; see docs/arm.md.

# The libraries that are linked, and not only included.
CROSS_LIBRARIES := libstdc++6 libatomic1 libminizip-dev libexif-dev libpcre2-dev libsentencepiece-dev \
                   libutf8proc-dev libjpeg62-turbo-dev libpng-dev

.PHONY: arm64-root configure-aarch64 build-aarch64 configure-armhf build-armhf deb-aarch64 deb-armhf

arm64-root:
	@tools/apt.sh $(BUILD_PACKAGES) g++-aarch64-linux-gnu qemu-user googletest
	@tools/debian_root.sh arm64 build/arm64-root $(CROSS_LIBRARIES)

# The preset's own folder, for the tests and the simulation, leaves out what needs those libraries.
configure-aarch64: arm64-root
	@cmake --preset aarch64 -B build/aarch64-product --log-level=WARNING -DCIRCLET_BUILD_CLI=ON \
	    -DCIRCLET_NNPACKAGE=ON >/dev/null

configure-armhf:
	@tools/apt.sh $(BUILD_PACKAGES) g++-arm-linux-gnueabihf qemu-user googletest
	@tools/debian_root.sh armhf build/armhf-root $(CROSS_LIBRARIES)
	@cmake --preset armhf --log-level=WARNING >/dev/null

build-aarch64: configure-aarch64 ## Cross-build for 64-bit Arm
	cmake --build build/aarch64-product --target product

build-armhf: configure-armhf ## Cross-build for 32-bit Arm
	cmake --build build/armhf --target product

# $(call make_cross_deb,BUILD_FOLDER)
make_cross_deb = cd $(1) && cpack -B $(CURDIR)/dist && rm -r $(CURDIR)/dist/_CPack_Packages

deb-aarch64: build-aarch64
	$(call make_cross_deb,build/aarch64-product)

deb-armhf: build-armhf
	$(call make_cross_deb,build/armhf)
