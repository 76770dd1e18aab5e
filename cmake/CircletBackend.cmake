# circlet_add_backend(ID SOURCE...)
# The plug-in libcirclet-backend-<ID>.so, as the target circlet_backend_<ID>. It sees only the
# installed headers, and exports nothing but its entry point.
function(circlet_add_backend id)
  set(target circlet_backend_${id})
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/circlet_backend.map)
  file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: circlet_backend; local: *; };\n")
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME circlet-backend-${id}
                        C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_link_libraries(${target} PRIVATE circlet::headers)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
endfunction()
