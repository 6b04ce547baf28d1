include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/hookcheck)
install(DIRECTORY include/hookcheck DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
# Made under another name first, because several installations may run from one build folder.
install(CODE "
  string(RANDOM suffix)
  set(draft [[${PROJECT_BINARY_DIR}/hookcheck_single.]])
  string(APPEND draft \${suffix})
  execute_process(COMMAND awk -v [[root=${PROJECT_SOURCE_DIR}/include/hookcheck]]
                          -f [[${PROJECT_SOURCE_DIR}/scripts/single-header.awk]]
                  OUTPUT_FILE \"\${draft}\" RESULT_VARIABLE status)
  if(status)
    message(FATAL_ERROR \"awk could not make the single header: \${status}\")
  endif()
  file(RENAME \"\${draft}\" [[${PROJECT_BINARY_DIR}/hookcheck_single.hpp]])")
install(FILES ${PROJECT_BINARY_DIR}/hookcheck_single.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# The manual keeps the layout of the source tree, so that its links hold. Meson reads the same list.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cmake/manual.txt)
file(STRINGS cmake/manual.txt manual)
foreach(part ${manual})
  get_filename_component(folder ${part} DIRECTORY)
  if(IS_DIRECTORY ${PROJECT_SOURCE_DIR}/${part})
    install(DIRECTORY ${part} DESTINATION ${CMAKE_INSTALL_DOCDIR}/${folder} USE_SOURCE_PERMISSIONS
            PATTERN CMakeLists.txt EXCLUDE)
  else()
    install(FILES ${part} DESTINATION ${CMAKE_INSTALL_DOCDIR}/${folder})
  endif()
endforeach()

set(module_dir ${CMAKE_INSTALL_FULL_DATADIR}/modulefiles/hookcheck)
file(RELATIVE_PATH to_prefix ${module_dir} ${CMAKE_INSTALL_PREFIX})
foreach(part bin lib man include)
  string(TOUPPER ${part} name)
  file(RELATIVE_PATH to_${part} ${module_dir} ${CMAKE_INSTALL_FULL_${name}DIR})
endforeach()
configure_file(cmake/modulefile.in modulefile @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/modulefile DESTINATION ${CMAKE_INSTALL_DATADIR}/modulefiles/hookcheck
        RENAME ${PROJECT_VERSION})

install(TARGETS hookcheck EXPORT hookcheck)
install(EXPORT hookcheck NAMESPACE hookcheck:: FILE hookcheck-config.cmake
        DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/hookcheck-config-version.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/hookcheck-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH pkgconfig_to_include
     ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/hookcheck.pc.in hookcheck.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/hookcheck.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)
