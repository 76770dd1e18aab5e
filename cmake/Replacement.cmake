# Libraries that stand in for another runtime's.

# Makes a shared library a front end of libcirclet.so that exports what the folder's exports.map
# lists. Its users get include/ and include/HEADER_FOLDER.
function(circlet_replace_library target header_folder)
  set(map ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_libraries(${target} PRIVATE circlet_internals)
  target_link_options(${target} PRIVATE LINKER:--version-script=${map} LINKER:-Bsymbolic-functions)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${map})
  foreach(folder "" /${header_folder})
    target_include_directories(
      ${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include${folder}>
      $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}${folder}>)
  endforeach()
endfunction()

# Installs PACKAGE.pc, which links LIBRARY and adds include<HEADER_SUFFIX> to the include path.
function(circlet_install_pkg_config package version library header_suffix)
  if(SKBUILD)
    return()
  endif()
  file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/package.pc.in ${PROJECT_BINARY_DIR}/${package}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${package}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
