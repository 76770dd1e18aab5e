# bin/micro_bench: each kernel of the cpu back end against the measured peak of one core.
if(NOT CIRCLET_BUILD_CPU)
  return()
endif()
if(CMAKE_CROSSCOMPILING)
  return()  # Times under an emulator mean nothing.
endif()
find_package(benchmark REQUIRED)

add_executable(micro_bench EXCLUDE_FROM_ALL)
circlet_add_cpu_sources(micro_bench ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(micro_bench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(micro_bench PRIVATE circlet_cpu benchmark::benchmark_main)
