circlet_add_test(tflite_c .)
target_sources(tflite_c_test PRIVATE ../formats/model_file.cc)
target_link_libraries(tflite_c_test PRIVATE tensorflowlite_c circlet_schema)
