# Released symbols are kept for good, so one is added only on purpose: by adding it to its list.
function(circlet_check_exports target list)
  add_test(NAME exports_${target} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${CMAKE_NM}
           $<TARGET_FILE:${target}> ${CMAKE_CURRENT_SOURCE_DIR}/${list}.txt ${CMAKE_SIZEOF_VOID_P})
endfunction()

foreach(library circlet LiteRt neuralnetworks onert tensorflowlite_c)
  circlet_check_exports(${library} ${library})
endforeach()
circlet_check_exports(nnfw-dev onert)
if(CIRCLET_LLM)
  circlet_check_exports(circlet_llm circlet-llm)
  circlet_check_exports(ggma_api ggma_api)
endif()
foreach(plugin IN LISTS plugins)
  circlet_check_exports(${plugin} backend)
endforeach()
