# ONE's releases call the library libnnfw-dev.so and its later sources libonert.so.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(circlet_nnfw OBJECT ${sources})
target_link_libraries(circlet_nnfw PRIVATE circlet_internals circlet_json)
# Callers pass any number as an enum, and the calls check it.
target_compile_options(circlet_nnfw PRIVATE -fno-sanitize=enum)
circlet_optimize_for_size(circlet_nnfw)

foreach(library onert nnfw-dev)
  add_library(${library} SHARED $<TARGET_OBJECTS:circlet_nnfw>)
  circlet_make_public(${library} exports.map nnfw)
endforeach()

if(NOT CIRCLET_BUILD_CLI)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS onert_run/*.cc)
add_executable(onert_run ${sources})
target_link_libraries(onert_run PRIVATE onert circlet_internals circlet_json)
target_compile_options(onert_run PRIVATE -O0) # It only waits for the library.

find_path(CIRCLET_HDF5_INCLUDE_DIR hdf5.h PATH_SUFFIXES hdf5/serial)
find_library(CIRCLET_HDF5_LIBRARY NAMES hdf5_serial hdf5)
if(CIRCLET_HDF5_INCLUDE_DIR AND CIRCLET_HDF5_LIBRARY)
  target_include_directories(onert_run SYSTEM PRIVATE ${CIRCLET_HDF5_INCLUDE_DIR})
  target_link_libraries(onert_run PRIVATE ${CIRCLET_HDF5_LIBRARY})
  target_compile_definitions(onert_run PRIVATE CIRCLET_HAS_HDF5)
else()
  message(STATUS "onert_run will not read or write HDF5: libhdf5 was not found")
endif()
