# Each example is also a project of its own, for use with the installed package.
file(GLOB examples CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER examples EXCLUDE REGEX "/minimal/CMakeLists.txt$")  # It embeds a build of its own.
foreach(example IN LISTS examples)
  cmake_path(GET example PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

# The C++ API's examples, each run on the demo model.
find_package(Threads REQUIRED)
set(model ${CMAKE_CURRENT_SOURCE_DIR}/demo/model.tflite)
foreach(name first_run many_sessions)
  add_executable(example_${name} ${name}.cc)
  target_link_libraries(example_${name} PRIVATE circlet::circlet Threads::Threads)
  add_test(NAME example_${name} COMMAND example_${name} ${model})
endforeach()
set_tests_properties(example_first_run PROPERTIES PASS_REGULAR_EXPRESSION "class 1 scores")
