# libneuralnetworks.so: Android's Neural Networks API over a Session.
find_package(Threads REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(neuralnetworks SHARED ${sources})
target_include_directories(neuralnetworks PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(neuralnetworks PRIVATE .)
target_link_libraries(neuralnetworks PRIVATE circlet_internals Threads::Threads)
target_compile_definitions(neuralnetworks PRIVATE CIRCLET_DEVICE_VERSION="${PROJECT_VERSION}")
target_link_options(neuralnetworks PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(neuralnetworks PROPERTIES
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
circlet_optimize_for_size(neuralnetworks)

if(NOT SKBUILD)
  file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(neuralnetworks.pc.in neuralnetworks.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/neuralnetworks.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
