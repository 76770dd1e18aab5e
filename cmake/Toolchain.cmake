# Compiler settings that every target shares.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# Contraction is off because a fused multiply-add would change what a QUANTIZE rounds.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-psabi -ffp-contract=off
                    -fno-math-errno -fno-semantic-interposition -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections)

# What the compiler builds for. CMAKE_SYSTEM_PROCESSOR is the kernel's architecture, and 32-bit
# Raspberry Pi OS runs on a 64-bit kernel.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm)" AND CMAKE_SIZEOF_VOID_P EQUAL 4)
  set(CIRCLET_ARCHITECTURE arm32)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)")
  set(CIRCLET_ARCHITECTURE aarch64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(CIRCLET_ARCHITECTURE x86_64)
endif()

if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  # Else stat fails on a large file, a large inode number, or a date after 2038.
  add_compile_definitions(_FILE_OFFSET_BITS=64 _TIME_BITS=64)
  # For 64-bit atomics on Armv6, which Raspberry Pi OS compiles for.
  link_libraries(atomic)
endif()

# Code that is not on a run's path is built small, which is also quicker.
function(circlet_optimize_for_size target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
endfunction()

# A target for a library that we use as headers alone. Its folder or file is linked into a folder
# of its own, so that a cross build does not see the rest of the host's headers.
function(circlet_find_headers target entry)
  find_path(${target}_DIR ${entry} REQUIRED NO_CMAKE_FIND_ROOT_PATH
            HINTS /usr/include ${CMAKE_FIND_ROOT_PATH}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
  string(REGEX MATCH "^[^/]+" top ${entry})
  set(folder ${PROJECT_BINARY_DIR}/headers/${target})
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${${target}_DIR}/${top} ${folder}/${top} SYMBOLIC)
  add_library(${target} INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE ${folder})
endfunction()
