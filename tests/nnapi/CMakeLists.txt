# These see only the installed header and the shared library, as an application does.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(nnapi_test ${sources})
target_link_libraries(nnapi_test PRIVATE neuralnetworks circlet_json GTest::gmock GTest::gtest_main)
set_source_files_properties(vectors.cc PROPERTIES COMPILE_OPTIONS -O1)  # It parses 70 MB.
add_test(NAME nnapi COMMAND nnapi_test)
