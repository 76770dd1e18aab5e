circlet_add_test(scheduler .)
target_link_libraries(scheduler_test PRIVATE circlet_scheduler)
