if(NOT CIRCLET_BUILD_CLI)
  return()
endif()

circlet_find_headers(circlet_cli11 CLI/CLI.hpp)
circlet_find_headers(circlet_stb stb/stb_image_resize.h)
circlet_find_headers(circlet_exif libexif/exif-data.h)
find_library(CIRCLET_EXIF_LIBRARY exif REQUIRED)
circlet_find_headers(circlet_png libpng16/png.h)
find_library(CIRCLET_PNG_LIBRARY png16 REQUIRED)
set(jpeg_headers jconfig jerror jmorecfg jpeglib)
foreach(header IN LISTS jpeg_headers)
  circlet_find_headers(circlet_${header} ${header}.h)
endforeach()
list(TRANSFORM jpeg_headers PREPEND circlet_)
find_library(CIRCLET_JPEG_LIBRARY jpeg REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
if(NOT CIRCLET_TRAINING)
  list(FILTER sources EXCLUDE REGEX "/cli/training/")
endif()
add_executable(circlet_cli ${sources})
set_target_properties(circlet_cli PROPERTIES OUTPUT_NAME circlet)
target_include_directories(circlet_cli PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(circlet_cli PRIVATE CIRCLET_VERSION="${PROJECT_VERSION}")
# libcirclet.so is for the libraries of custom operators, which then need no path to it.
target_link_libraries(circlet_cli PRIVATE circlet circlet_llm circlet_internals circlet_cli11
                      circlet_json circlet_stb circlet_exif ${CIRCLET_EXIF_LIBRARY} circlet_png
                      ${CIRCLET_PNG_LIBRARY} ${jpeg_headers} ${CIRCLET_JPEG_LIBRARY} ${CMAKE_DL_LIBS})

# The profile's page is built into the program.
foreach(part html css js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS profile/page/page.${part})
  file(READ profile/page/page.${part} page_${part})
endforeach()
string(CONFIGURE "${page_html}" page @ONLY)
file(CONFIGURE OUTPUT page.inc CONTENT [[R"page(@page@)page"]] @ONLY)

# CLI11 and JSON are not worth optimizing for, and build twice as fast without it.
set(unoptimized training/quantize.cc arguments.cc bench/bench.cc compare/compare.cc inspect/inspection_json.cc
    inspect/list_backends.cc profile/profile_json.cc)
set_source_files_properties(${unoptimized} PROPERTIES COMPILE_OPTIONS -O0)
circlet_optimize_for_size(circlet_cli)
set_source_files_properties(inputs/image.cc PROPERTIES COMPILE_OPTIONS -O2)
