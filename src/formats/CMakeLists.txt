circlet_find_headers(circlet_flatbuffers flatbuffers/flatbuffers.h)
find_program(CIRCLET_FLATC flatc REQUIRED NO_CMAKE_FIND_ROOT_PATH)

# circlet_schema: the headers that flatc makes, as "schema/<name>_generated.h".
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(options_flags --reflect-names)
foreach(name metadata model operators options)
  set(schema ${CMAKE_CURRENT_SOURCE_DIR}/tflite/${name}.fbs)
  set(header ${generated}/schema/${name}_generated.h)
  add_custom_command(OUTPUT ${header} DEPENDS ${schema} VERBATIM
                     COMMAND ${CIRCLET_FLATC} --cpp --scoped-enums --no-warnings ${${name}_flags}
                             -o ${generated}/schema ${schema})
  list(APPEND schema_headers ${header})
endforeach()
add_library(circlet_schema INTERFACE ${schema_headers})
target_include_directories(circlet_schema SYSTEM INTERFACE ${generated})
target_link_libraries(circlet_schema INTERFACE circlet_flatbuffers)
# Parsing numbers in a fixed locale, which we never ask for, is the one thing that needs its library.
target_compile_definitions(circlet_flatbuffers INTERFACE FLATBUFFERS_LOCALE_INDEPENDENT=0)

circlet_find_headers(circlet_protozero protozero/pbf_reader.hpp)
circlet_add_layer(circlet_formats formats circlet_ops)
target_link_libraries(circlet_formats PRIVATE circlet_schema circlet_protozero)
circlet_optimize_for_size(circlet_formats)

circlet_find_headers(circlet_json nlohmann/json.hpp)
if(CIRCLET_NNPACKAGE)
  circlet_find_headers(circlet_minizip minizip/unzip.h)
  circlet_find_headers(circlet_zlib zlib.h)
  circlet_find_headers(circlet_zconf zconf.h)
  find_library(CIRCLET_MINIZIP_LIBRARY minizip REQUIRED)
  target_link_libraries(circlet_formats PRIVATE circlet_json circlet_minizip circlet_zlib
                        circlet_zconf ${CIRCLET_MINIZIP_LIBRARY})
  target_compile_definitions(circlet_formats PRIVATE CIRCLET_HAS_NNPACKAGE)
else()
  get_target_property(sources circlet_formats SOURCES)
  list(FILTER sources EXCLUDE REGEX "/(nnpackage/[^/]*|zip.cc)$")
  set_target_properties(circlet_formats PROPERTIES SOURCES "${sources}")
endif()
