circlet_add_test(nnfw .)
target_sources(nnfw_test PRIVATE ../formats/model_file.cc)
target_link_libraries(nnfw_test PRIVATE onert circlet_schema)
