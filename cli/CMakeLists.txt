if(NOT CIRCLET_BUILD_CLI)
  return()
endif()

circlet_find_headers(circlet_cli11 CLI/CLI.hpp)
circlet_find_headers(circlet_stb stb/stb_image.h)
circlet_find_headers(circlet_exif libexif/exif-data.h)
find_library(CIRCLET_EXIF_LIBRARY exif REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(circlet_cli ${sources})
set_target_properties(circlet_cli PROPERTIES OUTPUT_NAME circlet)
target_compile_definitions(circlet_cli PRIVATE CIRCLET_VERSION="${PROJECT_VERSION}")
target_link_libraries(circlet_cli PRIVATE circlet_internals circlet_cli11 circlet_json circlet_stb
                      circlet_exif ${CIRCLET_EXIF_LIBRARY} ${CMAKE_DL_LIBS})

# Only pictures are worth optimizing for here, and the rest builds twice as fast without it.
file(GLOB unoptimized CONFIGURE_DEPENDS arguments.cc bench.cc inspection_json.cc list_backends.cc)
set_source_files_properties(${unoptimized} PROPERTIES COMPILE_OPTIONS -O0)
circlet_optimize_for_size(circlet_cli)
# stb's decoders rely on shifts and sums that wrap.
set_source_files_properties(stb.cc PROPERTIES COMPILE_OPTIONS "-O2;-fwrapv;-fno-sanitize=undefined")
