# Parsing the standard headers is half of most files' time, so they are precompiled. ccache cannot
# keep what uses a precompiled header, so a build has one or the other.

set(CIRCLET_CCACHE "" CACHE STRING "The ccache program, for those who build in several checkouts")
if(CIRCLET_CCACHE)
  # With paths made relative, all checkouts share the cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CIRCLET_CCACHE})
  return()
endif()

# A precompiled header holds only for the flags that it was made with.
function(circlet_skip_files_with_own_flags target)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cc$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder})
    get_source_file_property(flags ${source} TARGET_DIRECTORY ${target} COMPILE_OPTIONS)
    if(flags)
      set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endfunction()

# Gives a precompiled header to each target under FOLDER that has enough files to repay it.
function(circlet_precompile_headers folder)
  set(standard algorithm array atomic cmath cstring filesystem functional map memory mutex numeric optional
      set span string unordered_map variant vector)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cc$")
    list(LENGTH sources count)
    set(headers ${standard})
    if(sources MATCHES "\\.(simd|dot)\\.cc" AND CIRCLET_ARCHITECTURE STREQUAL x86_64)
      list(APPEND headers immintrin.h)
      # GCC 12 warns about that header, unless Highway is the one to include it.
      target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
    elseif(sources MATCHES "_test\\.cc")
      list(APPEND headers gmock/gmock.h)
    endif()
    if(count GREATER_EQUAL 4)
      list(TRANSFORM headers REPLACE "(.+)" "$<$<COMPILE_LANGUAGE:CXX>:<\\1$<ANGLE-R>>")
      target_precompile_headers(${target} PRIVATE ${headers})
      circlet_skip_files_with_own_flags(${target})
    endif()
  endforeach()
  get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(subfolder IN LISTS subfolders)
    circlet_precompile_headers(${subfolder})
  endforeach()
endfunction()

cmake_language(DEFER CALL circlet_precompile_headers ${CMAKE_CURRENT_SOURCE_DIR})
