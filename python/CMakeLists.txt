# The wheel's compiled parts: the extension, and bin/ and lib/ as in any other installation.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED HINTS ${nanobind_folder})

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_native PRIVATE circlet_internals circlet_llm)
target_compile_definitions(_native PRIVATE CIRCLET_VERSION="${PROJECT_VERSION}")

# For development, the package is links to its sources: put python/ of the build folder on PYTHONPATH.
if(NOT SKBUILD)
  set(package ${CMAKE_CURRENT_BINARY_DIR}/circlet)
  set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(MAKE_DIRECTORY ${package})
  file(GLOB parts CONFIGURE_DEPENDS circlet/*)
  foreach(part IN LISTS parts CMAKE_RUNTIME_OUTPUT_DIRECTORY CMAKE_LIBRARY_OUTPUT_DIRECTORY)
    cmake_path(GET part FILENAME name)
    if(NOT name STREQUAL __pycache__)
      file(CREATE_LINK ${part} ${package}/${name} SYMBOLIC)
    endif()
  endforeach()
  return()
endif()

add_custom_target(wheel_contents)
function(circlet_put_in_wheel target folder rpath)
  add_dependencies(wheel_contents ${target})
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${rpath}")
  install(TARGETS ${target} RUNTIME DESTINATION ${folder}
          LIBRARY DESTINATION ${folder} NAMELINK_SKIP)
endfunction()

# A wheel holds no links, so the library's file bears the name that it is loaded by.
get_target_property(soversion circlet SOVERSION)
set_target_properties(circlet circlet_llm PROPERTIES VERSION ${soversion})

circlet_put_in_wheel(_native circlet "$ORIGIN/lib;$ORIGIN/lib/circlet")
circlet_put_in_wheel(circlet_llm circlet/lib "$ORIGIN/circlet")
circlet_put_in_wheel(circlet_engine circlet/lib/circlet "")
foreach(library tensorflowlite_c LiteRt)
  circlet_put_in_wheel(${library} circlet/lib "$ORIGIN/circlet")
endforeach()
foreach(plugin IN LISTS plugins)
  circlet_put_in_wheel(${plugin} circlet/lib "")
endforeach()
if(CIRCLET_BUILD_CLI)
  circlet_put_in_wheel(circlet circlet/lib "$ORIGIN/circlet")
  circlet_put_in_wheel(circlet_cli circlet/bin "$ORIGIN/../lib;$ORIGIN/../lib/circlet")
endif()

set(CIRCLET_BUNDLED_PACKAGES "" CACHE STRING
    "Debian packages whose code the wheel will carry, and so their licences")
foreach(package IN LISTS CIRCLET_BUNDLED_PACKAGES)
  file(REAL_PATH /usr/share/doc/${package}/copyright licence)
  install(FILES ${licence} DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME ${package})
endforeach()
install(FILES ${nanobind_DIR}/../../nanobind-${nanobind_VERSION}.dist-info/licenses/LICENSE
        DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME nanobind OPTIONAL)
