cmake_minimum_required(VERSION 3.25)
project(example_custom_op LANGUAGES CXX)

if(NOT TARGET circlet::circlet)
  find_package(circlet REQUIRED)
endif()

# For the command line: circlet run MODEL --custom-ops libmoving_average.so
add_library(moving_average MODULE library.cc)
target_link_libraries(moving_average PRIVATE circlet::circlet)

# The same kernel inside an application.
add_executable(smooth smooth.cc)
target_link_libraries(smooth PRIVATE circlet::circlet)
