# The cpu back end. dispatch.h says which files are compiled for which instruction sets.

# Highway is used as headers alone, which serve any architecture. They are linked into a folder of
# their own so that a cross build does not see the rest of the host's include folder.
find_path(CIRCLET_HIGHWAY_DIR hwy/highway.h REQUIRED NO_CMAKE_FIND_ROOT_PATH HINTS /usr/include)
set(highway_include ${CMAKE_CURRENT_BINARY_DIR}/highway)
file(MAKE_DIRECTORY ${highway_include})
file(CREATE_LINK ${CIRCLET_HIGHWAY_DIR}/hwy ${highway_include}/hwy SYMBOLIC)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(simd_isas sse4 avx2 avx512)
  set(dot_isas ${simd_isas} avxvnni avx512vnni amx)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(simd_isas neon)
  set(dot_isas ${simd_isas} neon_dot neon_i8mm)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS *.simd.cc)
file(GLOB_RECURSE dot_sources CONFIGURE_DEPENDS *.dot.cc)
list(FILTER sources EXCLUDE REGEX "\\.(simd|dot)\\.cc$")

add_library(circlet_cpu STATIC ${sources})
circlet_expose_folder(circlet_cpu backends/cpu)
target_link_libraries(circlet_cpu PUBLIC circlet_backend)

foreach(isa IN LISTS dot_isas)
  set(isa_sources ${dot_sources})
  if(isa IN_LIST simd_isas)
    list(APPEND isa_sources ${simd_sources})
  endif()
  if(NOT isa_sources)
    continue()
  endif()
  string(TOUPPER ${isa} isa_macro)
  add_library(circlet_cpu_${isa} OBJECT ${isa_sources})
  target_compile_definitions(circlet_cpu_${isa} PRIVATE CIRCLET_ISA_${isa_macro})
  # A multiply and an add are fused only where a kernel says MulAdd.
  target_compile_options(circlet_cpu_${isa} PRIVATE -ffp-contract=off)
  target_include_directories(circlet_cpu_${isa} PRIVATE
                             $<TARGET_PROPERTY:circlet_cpu,INCLUDE_DIRECTORIES>)
  target_include_directories(circlet_cpu_${isa} SYSTEM PRIVATE ${highway_include})
  target_sources(circlet_cpu PRIVATE $<TARGET_OBJECTS:circlet_cpu_${isa}>)
endforeach()
