set(CIRCLET_ACL_PREFIX "" CACHE PATH
    "Where Arm Compute Library 24.11 is installed; empty leaves out acl_cl and acl_neon")
if(NOT CIRCLET_ACL_PREFIX)
  return()
endif()

set(only_there NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE REQUIRED)
set(triplet ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
find_path(acl_headers arm_compute/core/Types.h PATHS ${CIRCLET_ACL_PREFIX}
          PATH_SUFFIXES include/${triplet} include ${only_there})
find_library(acl_archive libarm_compute-static.a PATHS ${CIRCLET_ACL_PREFIX}
             PATH_SUFFIXES lib/${triplet} lib build ${only_there})
find_package(Threads REQUIRED)

# Both back ends are the same sources, with acl.h choosing the classes, and one file for the device.
function(circlet_add_acl_backend flavor)
  set(target circlet_backend_acl_${flavor})
  circlet_add_backend(acl_${flavor} device_${flavor}.cc backend.cc program.cc lowering.cc
                      lower_image.cc lower_math.cc lower_matrix.cc lower_move.cc compat.cc)
  string(TOUPPER ${flavor} macro)
  target_compile_definitions(${target} PRIVATE CIRCLET_ACL_${macro})
  target_include_directories(${target} SYSTEM PRIVATE ${acl_headers})
  target_link_libraries(${target} PRIVATE ${acl_archive} Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:--no-undefined)
  circlet_optimize_for_size(${target})
  # ACL's headers take longer to compile than any of these files.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  set_source_files_properties(compat.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

circlet_add_acl_backend(cl)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  circlet_add_acl_backend(neon)
endif()
