circlet_add_test(reliability .)
target_link_libraries(reliability_test PRIVATE circlet_test_catalog)
set_tests_properties(reliability PROPERTIES WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
