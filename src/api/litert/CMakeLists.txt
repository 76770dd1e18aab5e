file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(LiteRt SHARED ${sources})
circlet_make_public(LiteRt exports.map)
circlet_optimize_for_size(LiteRt)
