# What `cmake --install` puts in place. Everything finds its libraries relative to itself, so the
# installed tree can be moved.

include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/circlet)

set(libraries circlet LiteRt neuralnetworks nnfw-dev onert tensorflowlite_c)
if(CIRCLET_LLM)
  list(APPEND libraries circlet_llm ggma_api)
endif()
if(CIRCLET_BUILD_CLI)
  set(programs circlet_cli onert_run)
  if(CIRCLET_TRAINING)
    list(APPEND programs onert_train)
  endif()
endif()

# Everything that is installed, and no test.
add_custom_target(product)
add_dependencies(product ${libraries} ${plugins} ${programs})

# The build folder is laid out alike, and shares these paths. CMake would otherwise pad its paths
# with an empty entry, which makes the loader search the current folder.
set_property(TARGET ${libraries} ${programs} PROPERTY BUILD_WITH_INSTALL_RPATH ON)
set_property(TARGET ${libraries} APPEND PROPERTY INSTALL_RPATH $ORIGIN/circlet)
foreach(folder ${bin_to_lib} ../lib)
  set_property(TARGET ${programs} APPEND PROPERTY INSTALL_RPATH
               $ORIGIN/${folder} $ORIGIN/${folder}/circlet)
endforeach()

install(TARGETS ${programs})
install(TARGETS ${libraries} EXPORT circletTargets)
install(TARGETS ${plugins} DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(TARGETS circlet_engine DESTINATION ${CMAKE_INSTALL_LIBDIR}/circlet)

set_target_properties(circlet_headers PROPERTIES EXPORT_NAME headers)
install(TARGETS circlet_headers EXPORT circletTargets)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

install(EXPORT circletTargets NAMESPACE circlet:: DESTINATION ${package_folder})
write_basic_package_version_file(circletConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/circletConfig.cmake cmake/CircletBackend.cmake
              ${PROJECT_BINARY_DIR}/circletConfigVersion.cmake DESTINATION ${package_folder})

# Installs PACKAGE.pc, which links LIBRARY and adds include<HEADER_SUFFIX> to the include path.
function(circlet_install_pkg_config package version library header_suffix)
  file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/package.pc.in ${package}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${package}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

circlet_install_pkg_config(circlet ${PROJECT_VERSION} circlet "")
circlet_install_pkg_config(neuralnetworks ${PROJECT_VERSION} neuralnetworks /android)
# These bear the versions that they stand in for, which their users' builds may check.
circlet_install_pkg_config(onert 1.30.0 onert /nnfw)
circlet_install_pkg_config(nnfw 1.30.0 nnfw-dev /nnfw)
circlet_install_pkg_config(litert 2.4.1 LiteRt "")
circlet_install_pkg_config(tensorflowlite_c 2.19.1 tensorflowlite_c "")

if(CIRCLET_LLM)
  circlet_install_pkg_config(circlet-llm ${PROJECT_VERSION} circlet-llm "")
  circlet_install_pkg_config(ggma 1.30.0 ggma_api /ggma)
  # ONE keeps this library in a folder of its own, where its users' builds look for it.
  set_property(TARGET ggma_api APPEND PROPERTY INSTALL_RPATH $ORIGIN/../circlet)
  file(CREATE_LINK ../libggma_api.so ${PROJECT_BINARY_DIR}/libggma_api.so SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/libggma_api.so DESTINATION ${CMAKE_INSTALL_LIBDIR}/ggma)
endif()
