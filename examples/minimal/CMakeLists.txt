# A static program with the `ref` back end and only the kernels that CIRCLET_KERNELS lists.
# See docs/selective-builds.md.
cmake_minimum_required(VERSION 3.25)
project(minimal LANGUAGES C CXX)

set(CMAKE_BUILD_TYPE MinSizeRel CACHE STRING "" FORCE)
set(CIRCLET_BUILD_CPU OFF)
set(CIRCLET_NNPACKAGE OFF)
add_subdirectory(../.. circlet EXCLUDE_FROM_ALL)

add_executable(minimal main.cc)
target_compile_features(minimal PRIVATE cxx_std_20)
target_link_libraries(minimal PRIVATE circlet_core)
target_link_options(minimal PRIVATE -s LINKER:--gc-sections)
