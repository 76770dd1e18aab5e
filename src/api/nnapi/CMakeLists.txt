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
circlet_install_pkg_config(neuralnetworks ${PROJECT_VERSION} neuralnetworks /android)
