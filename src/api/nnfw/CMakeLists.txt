# ONE's releases call the library libnnfw-dev.so and its later sources libonert.so.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(circlet_nnfw OBJECT ${sources})
target_link_libraries(circlet_nnfw PRIVATE circlet_internals)
target_include_directories(circlet_nnfw PRIVATE .)
if(CIRCLET_TRAINING)
  set(schema ${CMAKE_CURRENT_SOURCE_DIR}/training/settings.fbs)
  add_custom_command(OUTPUT settings_generated.h DEPENDS ${schema} VERBATIM
                     COMMAND ${CIRCLET_FLATC} --cpp --scoped-enums --no-warnings ${schema})
  # A library of its own, for the fuzzer.
  add_library(circlet_nnfw_files STATIC training/files.cc training/settings.cc settings_generated.h)
  target_include_directories(circlet_nnfw_files PUBLIC . PRIVATE ${CMAKE_CURRENT_BINARY_DIR}
                             $<TARGET_PROPERTY:circlet_internals,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(circlet_nnfw_files PRIVATE
                             $<TARGET_PROPERTY:circlet_internals,INTERFACE_COMPILE_DEFINITIONS>)
  target_link_libraries(circlet_nnfw_files PRIVATE circlet_flatbuffers)
  target_compile_options(circlet_nnfw_files PRIVATE -fno-sanitize=enum)
  target_sources(circlet_nnfw PRIVATE training/quantize_api.cc training/train_api.cc)
else()
  target_sources(circlet_nnfw PRIVATE training/left_out.cc)
endif()
# Callers pass any number as an enum, and the calls check it.
target_compile_options(circlet_nnfw PRIVATE -fno-sanitize=enum)
circlet_optimize_for_size(circlet_nnfw)

foreach(library onert nnfw-dev)
  add_library(${library} SHARED $<TARGET_OBJECTS:circlet_nnfw>)
  target_link_libraries(${library} PRIVATE $<TARGET_NAME_IF_EXISTS:circlet_nnfw_files>)
  circlet_make_public(${library} exports.map nnfw)
endforeach()
