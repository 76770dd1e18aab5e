circlet_add_test(operator_coverage .)

add_executable(operator_table ${PROJECT_SOURCE_DIR}/tools/operator_table.cc)
target_link_libraries(operator_table PRIVATE circlet_core)
add_test(NAME operator_table COMMAND operator_table --check ${PROJECT_SOURCE_DIR}/docs/operators.md
         ref $<$<BOOL:${CIRCLET_BUILD_CPU}>:cpu> COMMAND_EXPAND_LISTS)
