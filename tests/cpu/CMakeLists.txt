if(CIRCLET_BUILD_CPU)
  circlet_add_test(cpu ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(cpu_test PRIVATE circlet_cpu)
endif()
