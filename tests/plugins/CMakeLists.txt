circlet_add_test(plugins ${CMAKE_CURRENT_SOURCE_DIR})

# The tests' own plug-ins stay out of lib/, so that only CIRCLET_BACKEND_PATH leads to them.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib)
circlet_add_backend(probe backends/probe.cc)
add_dependencies(plugins_test circlet_backend_probe circlet_backend_example)
foreach(fault future incomplete no_device no_entry)
  circlet_add_backend(${fault} backends/faulty.c)
  string(TOUPPER ${fault} macro)
  target_compile_definitions(circlet_backend_${fault} PRIVATE FAULT_${macro})
  add_dependencies(plugins_test circlet_backend_${fault})
endforeach()
target_compile_definitions(plugins_test PRIVATE TEST_PLUGINS="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
