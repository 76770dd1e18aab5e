# Each folder of src/ is a target that can include only itself and the targets it links, because
# its include path holds a link to that one folder and not src/ itself.

function(circlet_expose_folder target folder)
  set(root ${PROJECT_BINARY_DIR}/layers/${target})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${folder} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
endfunction()

# circlet_add_layer(TARGET FOLDER LOWER_LAYER...)
function(circlet_add_layer target folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.cc)
  add_library(${target} STATIC ${sources})
  circlet_expose_folder(${target} ${folder})
  target_link_libraries(${target} PUBLIC ${ARGN})
endfunction()
