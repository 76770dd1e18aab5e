# The operator cases and models in CIRCLET_SHARED_DIR. Without that variable the tests skip.
add_library(circlet_test_catalog STATIC catalog.cc)
target_link_libraries(circlet_test_catalog PUBLIC circlet_test_support PRIVATE circlet_json)
target_compile_definitions(circlet_test_catalog PRIVATE
                           CIRCLET_UNPACKED_CASES="${CMAKE_CURRENT_BINARY_DIR}/operator-cases")

add_executable(shared_test faults_test.cc main.cc models_test.cc operator_cases_test.cc
               rewriting_test.cc)
target_link_libraries(shared_test PRIVATE circlet_test_catalog)
add_test(NAME shared COMMAND shared_test)

add_test(NAME unpack_cases COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/unpack.cmake)
set_tests_properties(unpack_cases PROPERTIES FIXTURES_SETUP cases)
set_tests_properties(shared PROPERTIES FIXTURES_REQUIRED cases)
