if(NOT CIRCLET_LLM)
  return()
endif()

add_library(ggma_api SHARED api.cc)
target_link_libraries(ggma_api PRIVATE circlet_llm_static)
circlet_make_public(ggma_api exports.map ggma)
circlet_optimize_for_size(ggma_api)
