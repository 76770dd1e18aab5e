cmake_minimum_required(VERSION 3.25)
project(example_backend LANGUAGES CXX)

if(NOT TARGET circlet::headers)
  find_package(circlet REQUIRED)
endif()

# Makes libcirclet-backend-example.so.
circlet_add_backend(example example_backend.cc)
