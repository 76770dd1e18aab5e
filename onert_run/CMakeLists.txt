# ONE's programs for benchmarking and training, as clients of the library that stands in for ONE's.

if(NOT CIRCLET_BUILD_CLI)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(onert_run ${sources})
target_link_libraries(onert_run PRIVATE onert circlet_internals circlet_json)
target_compile_options(onert_run PRIVATE -O0) # It only waits for the library.

if(CIRCLET_TRAINING)
  add_executable(onert_train options.cc report.cc train/main.cc)
  target_include_directories(onert_train PRIVATE .)
  target_link_libraries(onert_train PRIVATE onert circlet_internals circlet_json)
  target_compile_options(onert_train PRIVATE -O0)
endif()

find_path(CIRCLET_HDF5_INCLUDE_DIR hdf5.h PATH_SUFFIXES hdf5/serial)
find_library(CIRCLET_HDF5_LIBRARY NAMES hdf5_serial hdf5)
if(CIRCLET_HDF5_INCLUDE_DIR AND CIRCLET_HDF5_LIBRARY)
  target_include_directories(onert_run SYSTEM PRIVATE ${CIRCLET_HDF5_INCLUDE_DIR})
  target_link_libraries(onert_run PRIVATE ${CIRCLET_HDF5_LIBRARY})
  target_compile_definitions(onert_run PRIVATE CIRCLET_HAS_HDF5)
else()
  message(STATUS "onert_run will not read or write HDF5: libhdf5 was not found")
endif()
