# The cpu back end. dispatch.h says which files are compiled for which instruction sets.

# Highway is used as headers alone, which serve any architecture. They are linked into a folder of
# their own so that a cross build does not see the rest of the host's include folder.
find_path(CIRCLET_HIGHWAY_DIR hwy/highway.h REQUIRED NO_CMAKE_FIND_ROOT_PATH HINTS /usr/include)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/highway)
file(CREATE_LINK ${CIRCLET_HIGHWAY_DIR}/hwy ${PROJECT_BINARY_DIR}/highway/hwy SYMBOLIC)

# Adds the sources under FOLDER to TARGET, each for the instruction sets it is meant for.
function(circlet_add_cpu_sources target folder)
  set(native_rows "^none")
  if(CIRCLET_ARCHITECTURE STREQUAL x86_64)
    set(native_rows "^CIRCLET_X86_ISA")
  elseif(CIRCLET_ARCHITECTURE STREQUAL aarch64)
    set(native_rows "^CIRCLET_ARM_ISA")
  elseif(CIRCLET_ARCHITECTURE STREQUAL arm32)
    set(native_rows "^CIRCLET_ARM_ISA.kNeon,")
    # Highway's NEON needs flags here; see simd/target.h. It knows of fused multiply-adds by a macro
    # that GCC lacks. GCC's early scheduling moves loads up until the 16 registers spill.
    set(flags -march=armv7-a -mfpu=neon-vfpv4
        "$<$<CXX_COMPILER_ID:GNU>:-mfp16-format=ieee$<SEMICOLON>-fno-schedule-insns$<SEMICOLON>-D__ARM_VFPV4__>")
  endif()
  set(list_file ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/machine/instruction_sets.inc)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${list_file})
  file(STRINGS ${list_file} rows REGEX ${native_rows})

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS ${folder}/*.simd.cc)
  file(GLOB_RECURSE dot_sources CONFIGURE_DEPENDS ${folder}/*.dot.cc)
  list(FILTER sources EXCLUDE REGEX "\\.(simd|dot)\\.cc$")
  target_sources(${target} PRIVATE ${sources})

  foreach(row IN LISTS rows)
    string(REGEX MATCH "\\(([^,]+), \"([^\"]+)\", ([^,]+), ([^,]+), (\"[^\"]*\")" row "${row}")
    set(isa ${CMAKE_MATCH_2})
    set(definitions CIRCLET_ISA=${CMAKE_MATCH_1} HWY_BASELINE_TARGETS=${CMAKE_MATCH_4}
                    CIRCLET_ISA_ATTRIBUTE=${CMAKE_MATCH_5})
    set(isa_sources ${dot_sources})
    if(CMAKE_MATCH_1 STREQUAL CMAKE_MATCH_3)
      list(APPEND isa_sources ${simd_sources})
    endif()
    if(NOT isa_sources)
      continue()
    endif()
    set(objects ${target}_${isa})
    string(TOUPPER ${isa} isa_macro)
    add_library(${objects} OBJECT EXCLUDE_FROM_ALL ${isa_sources})
    target_compile_definitions(${objects} PRIVATE CIRCLET_ISA_${isa_macro} ${definitions})
    # A multiply and an add are fused only where a kernel says MulAdd.
    target_compile_options(${objects} PRIVATE -ffp-contract=off ${flags})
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

# On Arm, GCC's first scheduling pass hoists a tile's loads until its sums spill.
set_source_files_properties(kernels/blocks.dot.cc kernels/transformer.simd.cc PROPERTIES
                            COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
