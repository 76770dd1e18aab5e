# What `cmake --install` puts in place. Everything finds its libraries relative to itself, so the
# installed tree can be moved.

include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/circlet)

# Installs a folder's programs and plug-ins, and its shared libraries as circlet::<target>.
function(circlet_install_folder folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    get_target_property(excluded ${target} EXCLUDE_FROM_ALL)
    if(excluded)
      continue()
    elseif(type STREQUAL EXECUTABLE)
      set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
      install(TARGETS ${target})
    elseif(type STREQUAL SHARED_LIBRARY)
      set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN")
      install(TARGETS ${target} EXPORT circletTargets)
    elseif(type STREQUAL MODULE_LIBRARY)
      install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_LIBDIR})
    endif()
  endforeach()
endfunction()

file(GLOB parts src/CMakeLists.txt cli/CMakeLists.txt src/api/*/CMakeLists.txt
     plugins/*/CMakeLists.txt)
foreach(part IN LISTS parts)
  cmake_path(GET part PARENT_PATH folder)
  circlet_install_folder(${folder})
endforeach()

set_target_properties(circlet_headers PROPERTIES EXPORT_NAME headers)
install(TARGETS circlet_headers EXPORT circletTargets)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

install(EXPORT circletTargets NAMESPACE circlet:: DESTINATION ${package_folder})
write_basic_package_version_file(circletConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/circletConfig.cmake cmake/CircletBackend.cmake
              ${PROJECT_BINARY_DIR}/circletConfigVersion.cmake DESTINATION ${package_folder})

circlet_install_pkg_config(circlet ${PROJECT_VERSION} circlet "")
