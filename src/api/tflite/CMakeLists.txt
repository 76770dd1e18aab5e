file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(tensorflowlite_c SHARED ${sources})
circlet_make_public(tensorflowlite_c exports.map)
circlet_optimize_for_size(tensorflowlite_c)
