# The shared libraries: what they export, and how their users find them.

# MAP is a version script.
function(circlet_export_only target map)
  cmake_path(ABSOLUTE_PATH map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${map} LINKER:-Bsymbolic-functions)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${map})
endfunction()

# circlet_make_public(TARGET MAP [HEADER_FOLDER])
# Makes a shared library a front end of the engine. Its users get include/ and include/HEADER_FOLDER.
function(circlet_make_public target map)
  target_link_libraries(${target} PRIVATE circlet_internals)
  circlet_export_only(${target} ${map})
  list(TRANSFORM ARGN PREPEND /)
  foreach(folder "" ${ARGN})
    target_include_directories(
      ${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include${folder}>
      $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}${folder}>)
  endforeach()
endfunction()
