# These take minutes, so they are not among ctest's: see plugins/acl/acl.mk.
if(TARGET circlet_backend_acl_cl)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(acl_test EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(acl_test PRIVATE circlet_test_catalog)
endif()
