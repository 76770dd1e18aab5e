# Unlike tests, these run for long. Their own coverage would only distract libFuzzer.
add_compile_options(-O1)
if(CIRCLET_BUILD_FUZZERS)
  add_compile_options(-fno-sanitize=fuzzer-no-link)
endif()

add_library(circlet_exercise STATIC exercise.cc)
target_link_libraries(circlet_exercise PUBLIC circlet_test_support)

add_executable(corrupt_models corrupt_models.cc)
target_link_libraries(corrupt_models PRIVATE circlet_exercise)

if(CIRCLET_BUILD_FUZZERS)
  add_custom_target(fuzzers)
  foreach(name checkpoint graph llm metadata model nnpackage npy timings weights)
    add_executable(${name}_fuzzer ${name}_fuzzer.cc)
    # Before GoogleTest's main, which circlet_test_support brings.
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
    target_link_libraries(${name}_fuzzer PRIVATE circlet_exercise circlet_scheduler)
    add_dependencies(fuzzers ${name}_fuzzer)
  endforeach()
  target_link_libraries(llm_fuzzer PRIVATE circlet_llm_static circlet_core)
  target_link_libraries(checkpoint_fuzzer PRIVATE circlet_nnfw_files)
  target_sources(graph_fuzzer PRIVATE agreement.cc mutate.cc)
  target_link_libraries(graph_fuzzer PRIVATE circlet_cpu)
endif()
