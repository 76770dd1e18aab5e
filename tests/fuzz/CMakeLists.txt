add_library(circlet_exercise STATIC exercise.cc)
target_link_libraries(circlet_exercise PUBLIC circlet_test_support)

add_executable(corrupt_models corrupt_models.cc)
target_link_libraries(corrupt_models PRIVATE circlet_exercise)

if(CIRCLET_BUILD_FUZZERS)
  foreach(name graph model nnpackage npy timings)
    add_executable(${name}_fuzzer ${name}_fuzzer.cc)
    # Before GoogleTest's main, which circlet_test_support brings.
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
    target_link_libraries(${name}_fuzzer PRIVATE circlet_exercise circlet_scheduler)
  endforeach()
  target_sources(graph_fuzzer PRIVATE mutate.cc)
endif()
