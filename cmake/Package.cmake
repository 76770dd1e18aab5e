# `cpack` makes one Debian package of all that Install.cmake installs.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The circlet project" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION "The circlet command, its libraries, back ends and headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ocl-icd-libopencl1")
if(CIRCLET_DEBIAN_ARCHITECTURE)
  # dpkg-shlibdeps knows only the host's libraries. These are Debian 12's.
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${CIRCLET_DEBIAN_ARCHITECTURE})
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.36), libstdc++6 (>= 12), libminizip1, libexif12")
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libpcre2-8-0, libsentencepiece0, libutf8proc2, zlib1g")
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libjpeg62-turbo, libpng16-16")
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
include(CPack)
