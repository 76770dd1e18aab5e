# Only the headers are needed: the plug-in opens the OpenCL library itself.
find_path(CIRCLET_OPENCL_DIR CL/cl.h NO_CMAKE_FIND_ROOT_PATH HINTS /usr/include)
if(NOT CIRCLET_OPENCL_DIR)
  message(STATUS "No OpenCL headers, so no opencl back end")
  return()
endif()
circlet_find_headers(circlet_opencl_headers CL/cl.h)

# Each kernels/NAME.cl becomes the string source::NAME.
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cl)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernels})
set(strings "")
foreach(kernel IN LISTS kernels)
  cmake_path(GET kernel STEM name)
  file(READ ${kernel} text)
  string(APPEND strings "inline constexpr char ${name}[] = R\"cl(${text})cl\";\n")
endforeach()
configure_file(sources.h.in sources.h @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
circlet_add_backend(opencl ${sources})
target_include_directories(circlet_backend_opencl PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(circlet_backend_opencl PRIVATE circlet_opencl_headers ${CMAKE_DL_LIBS})
circlet_optimize_for_size(circlet_backend_opencl)
