# libneuralnetworks.so: Android's Neural Networks API over a Session.
find_package(Threads REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(neuralnetworks SHARED ${sources})
circlet_make_public(neuralnetworks exports.map android)
target_include_directories(neuralnetworks PRIVATE .)
target_link_libraries(neuralnetworks PRIVATE Threads::Threads)
target_compile_definitions(neuralnetworks PRIVATE CIRCLET_DEVICE_VERSION="${PROJECT_VERSION}")
circlet_optimize_for_size(neuralnetworks)
