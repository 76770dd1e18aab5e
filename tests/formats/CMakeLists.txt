circlet_add_test(formats .)
target_link_libraries(formats_test PRIVATE circlet_schema)
