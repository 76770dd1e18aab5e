if(NOT TARGET circlet_backend_opencl)
  return()
endif()
# It needs an OpenCL driver, so `make test-opencl` runs it and ctest does not.
add_executable(opencl_test EXCLUDE_FROM_ALL operators_test.cc device_test.cc models_test.cc
               weights_test.cc)
target_link_libraries(opencl_test PRIVATE circlet_test_catalog)
add_dependencies(opencl_test circlet_backend_opencl)
