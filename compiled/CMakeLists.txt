# hookcheck::compiled. It is static, so that the code lies in the user's own program or plugin just
# as the header-only form's does. A program gets only those of its parts that it calls.
add_library(hookcheck_compiled STATIC inspection.cpp crash_handler.cpp guard_blocks.cpp guard_heap.cpp annotations.cpp)
set_target_properties(hookcheck_compiled PROPERTIES OUTPUT_NAME hookcheck-compiled EXPORT_NAME compiled
  POSITION_INDEPENDENT_CODE ON ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
target_compile_options(hookcheck_compiled PRIVATE -O2)
target_compile_definitions(hookcheck_compiled INTERFACE HOOKCHECK_COMPILED)
target_link_libraries(hookcheck_compiled PUBLIC hookcheck)
add_library(hookcheck::compiled ALIAS hookcheck_compiled)

if(HOOKCHECK_INSTALL AND HOOKCHECK_COMPILED_LIBRARY)
  install(TARGETS hookcheck_compiled EXPORT hookcheck)
  file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(hookcheck-compiled.pc.in hookcheck-compiled.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hookcheck-compiled.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
