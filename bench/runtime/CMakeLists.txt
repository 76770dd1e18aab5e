add_executable(runtime_bench runtime_bench.cc large_model.cc ${PROJECT_SOURCE_DIR}/tests/formats/model_file.cc)
target_link_libraries(runtime_bench PRIVATE circlet_test_support circlet_schema)
circlet_optimize_for_size(runtime_bench)
