add_executable(api_bench api_bench.cc)
target_link_libraries(api_bench PRIVATE circlet onert tensorflowlite_c LiteRt circlet_base)
circlet_optimize_for_size(api_bench)
