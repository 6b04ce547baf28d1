# `cpack -G DEB` and `cpack -G RPM`. Both install under /usr.
set(CPACK_GENERATOR DEB RPM)
set(CPACK_PACKAGE_CONTACT "The hookcheck project")
set(CPACK_PACKAGE_VENDOR "The hookcheck project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Finds heap bugs and clashing memory hooks in HPC jobs")
set(CPACK_PACKAGE_DESCRIPTION "hookcheck finds out why a job crashes, hangs, runs out of memory or
computes wrong numbers. This package has the command, the headers and the
libraries for C, C++ and Fortran, and the manual.")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS binutils) # for addr2line

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}")
set(CPACK_RPM_PACKAGE_REQUIRES binutils)
# Other packages own these folders.
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION ${CMAKE_INSTALL_LIBDIR}/pkgconfig share/pkgconfig share/cmake share/man
    share/man/man1 share/modulefiles share/bash-completion share/bash-completion/completions)
list(TRANSFORM CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION PREPEND /usr/)
# The examples are text, whatever interpreter their first lines name.
set(CPACK_RPM_SPEC_MORE_DEFINE "%define __requires_exclude_from ^/usr/share/doc/.*$
%define __provides_exclude_from ^/usr/${CMAKE_INSTALL_LIBDIR}/hookcheck/.*$
%define _build_id_links none")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
