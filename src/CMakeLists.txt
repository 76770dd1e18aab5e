find_package(Threads REQUIRED)
circlet_find_headers(circlet_fmt fmt/core.h)
circlet_find_headers(circlet_kissfft kissfft/kissfft.hh)
circlet_find_headers(circlet_xxhash xxhash.h)

# The installed headers, which are all that a plug-in may see.
add_library(circlet_headers INTERFACE)
add_library(circlet::headers ALIAS circlet_headers)
target_include_directories(circlet_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# Gives TARGET the source that lists the operators or the kernels in the files that match GLOB.
function(circlet_add_list target what glob)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${glob})
  set(script ${PROJECT_SOURCE_DIR}/cmake/ListOperators.cmake)
  set(output ${PROJECT_BINARY_DIR}/generated/all_${what}.cc)
  add_custom_command(OUTPUT ${output} DEPENDS ${script} ${files} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -DWHAT=${what} -DOUTPUT=${output}
                             -DSOURCE_DIR=${CMAKE_CURRENT_SOURCE_DIR} -P ${script})
  target_sources(${target} PRIVATE ${output})
endfunction()

circlet_add_layer(circlet_base base circlet_headers circlet_fmt Threads::Threads)
target_link_libraries(circlet_base PRIVATE circlet_xxhash)
circlet_add_layer(circlet_graph graph circlet_base)
circlet_add_layer(circlet_ops ops circlet_graph)
circlet_add_list(circlet_ops operators ops/*.h)
add_subdirectory(formats)
circlet_add_layer(circlet_backend_api backend_api circlet_ops ${CMAKE_DL_LIBS})
if(NOT CIRCLET_PLUGINS)
  set_source_files_properties(backend_api/registry.cc PROPERTIES COMPILE_DEFINITIONS CIRCLET_NO_PLUGINS)
endif()
circlet_add_layer(circlet_ref backends/ref circlet_backend_api)
circlet_add_list(circlet_ref kernels backends/ref/*.cc)
target_link_libraries(circlet_ref PRIVATE circlet_kissfft)
circlet_add_layer(circlet_compiler compiler circlet_backend_api)
set_source_files_properties(compiler/weights/cache_file.cc PROPERTIES
                            COMPILE_DEFINITIONS CIRCLET_VERSION="${PROJECT_VERSION}")
if(NOT CIRCLET_BUILD_CPU AND NOT CIRCLET_PLUGINS)
  target_compile_definitions(circlet_compiler PRIVATE CIRCLET_ONLY_REF)
endif()
circlet_add_layer(circlet_runtime runtime circlet_compiler)
target_link_libraries(circlet_runtime PRIVATE circlet_ref)
if(CIRCLET_BUILD_CPU)
  add_subdirectory(backends/cpu)
  target_link_libraries(circlet_runtime PRIVATE circlet_cpu)
  target_compile_definitions(circlet_runtime PRIVATE CIRCLET_HAS_CPU)
endif()
# The whole core as a static library: for tests, and for programs built with a kernel list.
circlet_add_layer(circlet_core api/cpp circlet_runtime circlet_formats)
add_library(circlet::static ALIAS circlet_core)

circlet_add_layer(circlet_inspect inspect circlet_core)
target_link_libraries(circlet_inspect PRIVATE circlet_json)
circlet_add_layer(circlet_scheduler scheduler circlet_core)
target_link_libraries(circlet_scheduler PRIVATE circlet_json)

if(CIRCLET_TRAINING)
  circlet_add_layer(circlet_transform transform circlet_compiler)
  circlet_add_layer(circlet_quantize quantize circlet_transform circlet_core)
  circlet_add_layer(circlet_train train circlet_transform circlet_core)
  target_link_libraries(circlet_train PRIVATE circlet_ref)
  circlet_optimize_for_size(circlet_train)
  set_source_files_properties(train/trainer.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
  set(training_layers transform quantize train)
endif()

foreach(layer ops compiler core inspect scheduler)
  circlet_optimize_for_size(circlet_${layer})
endforeach()

set(CIRCLET_KERNEL_NAMES "")
if(CIRCLET_KERNELS)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CIRCLET_KERNELS})
  file(STRINGS ${CIRCLET_KERNELS} names REGEX "^[ \t]*[A-Za-z]")
  list(TRANSFORM names REPLACE "#.*|[ \t\r]" "")
  list(JOIN names " " names)
  set(CIRCLET_KERNEL_NAMES " ${names} ")
endif()
configure_file(ops/kernel_list.h.in ${PROJECT_BINARY_DIR}/generated/kernel_list.h @ONLY)
target_include_directories(circlet_ops PUBLIC ${PROJECT_BINARY_DIR}/generated)

# The engine: every layer, and so the one registry of back ends. It is private to the libraries and
# programs of this release, so its file and its symbols bear the release's number.
set(layers base graph ops formats backend_api compiler runtime core inspect scheduler)
list(APPEND layers ${training_layers})
add_library(circlet_engine SHARED static_guards.cc)
set_target_properties(circlet_engine PROPERTIES OUTPUT_NAME circlet-engine-${PROJECT_VERSION}
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/circlet)
target_link_libraries(circlet_engine PRIVATE circlet_core)
configure_file(engine.map.in engine.map @ONLY)
circlet_export_only(circlet_engine ${CMAKE_CURRENT_BINARY_DIR}/engine.map)

# For our own front ends: the engine with its headers, which are not installed.
add_library(circlet_internals INTERFACE)
target_link_libraries(circlet_internals INTERFACE circlet_engine circlet_headers circlet_fmt)
foreach(layer IN LISTS layers)
  target_sources(circlet_engine PRIVATE $<TARGET_OBJECTS:circlet_${layer}>)
  target_include_directories(circlet_internals INTERFACE ${PROJECT_BINARY_DIR}/layers/circlet_${layer})
endforeach()
target_include_directories(circlet_internals INTERFACE ${PROJECT_BINARY_DIR}/generated)

# libcirclet.so: the functions that include/circlet declares, as a front end like the others.
add_library(circlet SHARED $<TARGET_OBJECTS:circlet_core> $<TARGET_OBJECTS:circlet_inspect>
            graph/tensor_type.cc)
if(CIRCLET_TRAINING)
  target_sources(circlet PRIVATE quantize/quantize.cc train/fit.cc train/trainer.cc
                 transform/dataset.cc)
  target_compile_definitions(circlet_internals INTERFACE CIRCLET_HAS_TRAINING)
endif()
add_library(circlet::circlet ALIAS circlet)
set_target_properties(circlet PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
target_compile_features(circlet INTERFACE cxx_std_20)
circlet_make_public(circlet api/cpp/exports.map)
