# Tests are built without optimization, which halves their build time; the code they test is not.
add_compile_options(-O0)

# Debian's compiled GoogleTest is for the host, but its sources come with it.
if(CMAKE_CROSSCOMPILING)
  set(INSTALL_GTEST OFF CACHE BOOL "")
  add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL SYSTEM)
else()
  find_package(GTest REQUIRED)
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(circlet_test_support STATIC ${support_sources})
target_include_directories(circlet_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(circlet_test_support PUBLIC circlet_core GTest::gmock GTest::gtest_main)
set_source_files_properties(support/tensors.cc PROPERTIES COMPILE_OPTIONS -O1)

# The program <NAME>_test from the .cc files in FOLDER.
function(circlet_add_test name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE circlet_test_support)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

# A folder that needs more than that has its own CMakeLists.txt.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cc */CMakeLists.txt)
list(TRANSFORM tests REPLACE "/.*" "")
list(REMOVE_DUPLICATES tests)
foreach(folder IN LISTS tests)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  else()
    circlet_add_test(${folder} ${folder})
  endif()
endforeach()
