# Cross-compiles for 32-bit Arm with Debian's g++-arm-linux-gnueabihf, and runs tests under qemu-user.
set(CMAKE_SYSTEM_PROCESSOR armv7l)
set(CIRCLET_DEBIAN_ARCHITECTURE armhf)
set(triplet arm-linux-gnueabihf)
include(${CMAKE_CURRENT_LIST_DIR}/DebianCross.cmake)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-arm -cpu cortex-a7 -L ${root})
