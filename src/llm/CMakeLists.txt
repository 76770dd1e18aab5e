# Language models: a front end of the engine, so that the core needs none of these libraries.
if(NOT CIRCLET_LLM)
  return()
endif()

circlet_find_headers(circlet_pcre2 pcre2.h)
circlet_find_headers(circlet_sentencepiece sentencepiece_processor.h)
circlet_find_headers(circlet_utf8proc utf8proc.h)
circlet_find_headers(circlet_llm_zlib zlib.h)
circlet_find_headers(circlet_llm_zconf zconf.h)
find_library(CIRCLET_PCRE2_LIBRARY pcre2-8 REQUIRED)
find_library(CIRCLET_SENTENCEPIECE_LIBRARY sentencepiece REQUIRED)
find_library(CIRCLET_UTF8PROC_LIBRARY utf8proc REQUIRED)
find_library(CIRCLET_Z_LIBRARY z REQUIRED)

set(schema ${CMAKE_CURRENT_SOURCE_DIR}/files/litertlm.fbs)
set(header ${CMAKE_CURRENT_BINARY_DIR}/generated/litertlm_generated.h)
add_custom_command(OUTPUT ${header} DEPENDS ${schema} VERBATIM
                   COMMAND ${CIRCLET_FLATC} --cpp --scoped-enums --no-warnings -o generated ${schema})
add_library(circlet_llm_schema INTERFACE ${header})
target_include_directories(circlet_llm_schema SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_dependencies(circlet_schema circlet_llm_schema)

# Its users link it with the engine or with the static core.
circlet_add_layer(circlet_llm_static llm circlet_json circlet_protozero)
target_link_libraries(
  circlet_llm_static PRIVATE circlet_llm_schema circlet_flatbuffers circlet_pcre2
  circlet_sentencepiece circlet_utf8proc circlet_llm_zlib circlet_llm_zconf circlet_headers circlet_fmt
  ${CIRCLET_PCRE2_LIBRARY} ${CIRCLET_SENTENCEPIECE_LIBRARY} ${CIRCLET_UTF8PROC_LIBRARY} ${CIRCLET_Z_LIBRARY})
target_include_directories(circlet_llm_static PRIVATE
                           $<TARGET_PROPERTY:circlet_internals,INTERFACE_INCLUDE_DIRECTORIES>)
circlet_optimize_for_size(circlet_llm_static)
# The loops over a vocabulary.
set_source_files_properties(generate/sampler.cc network/weight_source.cc text/vocabulary.cc text/bpe.cc
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

# Its options hold those of libcirclet.so, so the two change their sonames together.
get_target_property(soversion circlet SOVERSION)
add_library(circlet_llm SHARED $<TARGET_OBJECTS:circlet_llm_static>)
add_library(circlet::llm ALIAS circlet_llm)
set_target_properties(circlet_llm PROPERTIES OUTPUT_NAME circlet-llm EXPORT_NAME llm
                      VERSION ${PROJECT_VERSION} SOVERSION ${soversion})
target_link_libraries(circlet_llm PRIVATE circlet_llm_static)
target_compile_features(circlet_llm INTERFACE cxx_std_20)
circlet_make_public(circlet_llm exports.map)
