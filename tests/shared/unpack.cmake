# Unpacks the operator cases into the current folder, unless they are there or come from elsewhere.
if("$ENV{CIRCLET_SHARED_DIR}" STREQUAL "" OR NOT "$ENV{CIRCLET_CASES_DIR}" STREQUAL "")
  return()
endif()

set(archive "$ENV{CIRCLET_SHARED_DIR}/operator-cases.tar.xz")
set(folder "${CMAKE_CURRENT_BINARY_DIR}/operator-cases")
file(SHA256 "${archive}" hash)
if(NOT EXISTS "${folder}/${hash}")
  file(REMOVE_RECURSE "${folder}")
  file(ARCHIVE_EXTRACT INPUT "${archive}")
  file(TOUCH "${folder}/${hash}")
endif()
