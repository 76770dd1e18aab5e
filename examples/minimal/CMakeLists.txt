# A static program with the `ref` back end and only the kernels that CIRCLET_KERNELS lists.
# See docs/selective-builds.md.
cmake_minimum_required(VERSION 3.25)
project(minimal LANGUAGES C CXX)

set(CMAKE_BUILD_TYPE MinSizeRel CACHE STRING "" FORCE)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
set(CIRCLET_BUILD_CPU OFF)
set(CIRCLET_PLUGINS OFF)
set(CIRCLET_NNPACKAGE OFF)
set(CIRCLET_TRAINING OFF)
add_subdirectory(../.. circlet EXCLUDE_FROM_ALL)

add_executable(minimal main.cc)
target_compile_features(minimal PRIVATE cxx_std_20)
target_link_libraries(minimal PRIVATE circlet::static)
# Stripped, without relocations or exports, and with one copy of functions that compile alike.
target_link_options(minimal PRIVATE -s -no-pie -fuse-ld=gold
                    LINKER:--gc-sections,--icf=all,--exclude-libs,ALL,-O2)
