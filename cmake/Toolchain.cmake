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

# Code that is not on a run's path is built small, which is also quicker.
function(circlet_optimize_for_size target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
endfunction()

# A target for a library that we use as headers alone. Its folder or file is linked into a folder
# of its own, so that a cross build does not see the rest of the host's headers.
function(circlet_find_headers target entry)
  find_path(${target}_DIR ${entry} REQUIRED NO_CMAKE_FIND_ROOT_PATH HINTS /usr/include)
  string(REGEX MATCH "^[^/]+" top ${entry})
  set(folder ${PROJECT_BINARY_DIR}/headers/${target})
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${${target}_DIR}/${top} ${folder}/${top} SYMBOLIC)
  add_library(${target} INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE ${folder})
endfunction()
