# ONE's releases call the library libnnfw-dev.so and its later sources libonert.so.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(circlet_nnfw OBJECT ${sources})
target_link_libraries(circlet_nnfw PRIVATE circlet_internals)
# Callers pass any number as an enum, and the calls check it.
target_compile_options(circlet_nnfw PRIVATE -fno-sanitize=enum)
circlet_optimize_for_size(circlet_nnfw)

foreach(library onert nnfw-dev)
  add_library(${library} SHARED $<TARGET_OBJECTS:circlet_nnfw>)
  circlet_make_public(${library} exports.map nnfw)
endforeach()
