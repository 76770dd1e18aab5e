cmake_minimum_required(VERSION 3.25)
project(circlet VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A fast, bit-exact runtime for TFLite and Circle models")

option(CIRCLET_BUILD_CPU "Build the cpu back end" ON)
option(CIRCLET_BUILD_CLI "Build the command line" ON)
option(CIRCLET_LLM "Run language models, which the command line needs" ${CIRCLET_BUILD_CLI})
option(CIRCLET_PLUGINS "Load back ends from shared libraries" ON)
option(CIRCLET_NNPACKAGE "Read nnpackage folders and archives, which needs minizip" ON)
option(CIRCLET_TRAINING "Build quantizing and training" ON)
option(CIRCLET_BUILD_PYTHON "Build the Python package into python/ of the build folder" OFF)
option(CIRCLET_BUILD_TESTS "Build the tests, examples and micro-benchmarks" OFF)
option(CIRCLET_BUILD_FUZZERS "Build the libFuzzer targets, with clang" OFF)
set(CIRCLET_KERNELS "" CACHE FILEPATH
    "A list of the operators to build, as `circlet inspect --kernels` writes it; empty for all")

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/BuildSpeed.cmake)
include(cmake/Layers.cmake)
include(cmake/CircletBackend.cmake)
include(cmake/Libraries.cmake)

add_subdirectory(src)

# A project that embeds this one gets the core, and needs none of the other parts' libraries.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

foreach(part src/llm cli plugins/acl plugins/opencl
             src/api/ggma src/api/litert src/api/nnapi src/api/nnfw src/api/tflite onert_run)
  add_subdirectory(${part})
endforeach()

# The plug-ins whose libraries were found.
foreach(id acl_cl acl_neon opencl)
  if(TARGET circlet_backend_${id})
    list(APPEND plugins circlet_backend_${id})
  endif()
endforeach()

# A wheel has its own layout.
if(NOT SKBUILD)
  include(cmake/Install.cmake)
  include(cmake/Package.cmake)
endif()
if(SKBUILD OR CIRCLET_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(CIRCLET_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  foreach(part bench/api bench/gpu bench/micro bench/nnapi bench/runtime examples)
    add_subdirectory(${part})
  endforeach()
endif()
