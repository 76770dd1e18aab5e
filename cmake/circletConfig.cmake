# find_package(circlet) gives:
#   circlet::circlet       the C++ API
#   circlet::llm           the C++ API for language models
#   circlet::headers       the headers alone
#   circlet::onert, circlet::nnfw-dev, circlet::neuralnetworks, circlet::tensorflowlite_c,
#   circlet::LiteRt, circlet::ggma_api
#                          the libraries that stand in for other runtimes'
#   circlet_add_backend()  to build a plug-in
include(${CMAKE_CURRENT_LIST_DIR}/circletTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/CircletBackend.cmake)
