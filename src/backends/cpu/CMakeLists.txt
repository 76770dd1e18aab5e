# The cpu back end. dispatch.h says which files are compiled for which instruction sets.

# Highway is used as headers alone, which serve any architecture. They are linked into a folder of
# their own so that a cross build does not see the rest of the host's include folder.
find_path(CIRCLET_HIGHWAY_DIR hwy/highway.h REQUIRED NO_CMAKE_FIND_ROOT_PATH HINTS /usr/include)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/highway)
file(CREATE_LINK ${CIRCLET_HIGHWAY_DIR}/hwy ${PROJECT_BINARY_DIR}/highway/hwy SYMBOLIC)

# Adds the sources under FOLDER to TARGET, each for the instruction sets it is meant for.
function(circlet_add_cpu_sources target folder)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(simd_isas sse4 avx2 avx512)
    set(dot_isas ${simd_isas} avxvnni avx512vnni amx)
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    set(simd_isas neon)
    set(dot_isas ${simd_isas} neon_dot neon_i8mm)
  endif()

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS ${folder}/*.simd.cc)
  file(GLOB_RECURSE dot_sources CONFIGURE_DEPENDS ${folder}/*.dot.cc)
  list(FILTER sources EXCLUDE REGEX "\\.(simd|dot)\\.cc$")
  target_sources(${target} PRIVATE ${sources})

  foreach(isa IN LISTS dot_isas)
    set(isa_sources ${dot_sources})
    if(isa IN_LIST simd_isas)
      list(APPEND isa_sources ${simd_sources})
    endif()
    if(NOT isa_sources)
      continue()
    endif()
    set(objects ${target}_${isa})
    string(TOUPPER ${isa} isa_macro)
    add_library(${objects} OBJECT EXCLUDE_FROM_ALL ${isa_sources})
    target_compile_definitions(${objects} PRIVATE CIRCLET_ISA_${isa_macro})
    # A multiply and an add are fused only where a kernel says MulAdd.
    target_compile_options(${objects} PRIVATE -ffp-contract=off)
    target_include_directories(${objects} PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
    target_include_directories(${objects} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/highway)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}>)
  endforeach()
endfunction()

# Each folder is a target that can include only itself and the folders before it.
set(below circlet_backend_api)
foreach(folder machine simd kernels planning gemm layers fusion ops)
  set(target circlet_cpu_${folder})
  add_library(${target} STATIC)
  circlet_add_cpu_sources(${target} ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  circlet_expose_folder(${target} backends/cpu/${folder})
  target_link_libraries(${target} PUBLIC ${below})
  set(below ${target})
endforeach()

add_library(circlet_cpu STATIC cpu_backend.cc)
circlet_expose_folder(circlet_cpu backends/cpu)
target_link_libraries(circlet_cpu PUBLIC ${below})
