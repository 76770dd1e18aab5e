# The operator cases and models in CIRCLET_SHARED_DIR. Without that variable the tests skip.
circlet_add_test(shared .)
target_link_libraries(shared_test PRIVATE circlet_json)
target_compile_definitions(shared_test PRIVATE
                           CIRCLET_UNPACKED_CASES="${CMAKE_CURRENT_BINARY_DIR}/operator-cases")

add_test(NAME unpack_cases COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/unpack.cmake)
set_tests_properties(unpack_cases PROPERTIES FIXTURES_SETUP cases)
set_tests_properties(shared PROPERTIES FIXTURES_REQUIRED cases)
