circlet_add_test(ops_tensor .)
target_link_libraries(ops_tensor_test PRIVATE circlet_ref)
