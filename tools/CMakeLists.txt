# The build folder has the layout of the installed tree, in which the command finds its libraries.
set(preload_dir ${CMAKE_INSTALL_LIBDIR}/hookcheck)
file(RELATIVE_PATH bin_to_preloads ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/hookcheck)

foreach(page findings guard triage)
  set(path ${PROJECT_SOURCE_DIR}/docs/reference/${page}.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  string(TOUPPER ${page} variable)
  file(READ ${path} ${variable})
endforeach()
configure_file(findings.inc.in findings.inc @ONLY)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sources.txt)
file(STRINGS sources.txt triage REGEX ^triage/)
file(STRINGS sources.txt cli REGEX "^(cli|mpi)/")
add_library(hookcheck_triage STATIC ${triage})
set_target_properties(hookcheck_triage PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(hookcheck_triage PRIVATE -O2 PUBLIC -fvisibility=hidden)
target_include_directories(hookcheck_triage INTERFACE .)
target_link_libraries(hookcheck_triage PUBLIC hookcheck nlohmann_json::nlohmann_json)

add_executable(hookcheck-main ${cli})
set_target_properties(hookcheck-main PROPERTIES POSITION_INDEPENDENT_CODE ON
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${preload_dir})
target_include_directories(hookcheck-main PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(hookcheck-main PRIVATE hookcheck_triage CLI11::CLI11)
target_link_options(hookcheck-main PRIVATE ${hookcheck_self_contained})

# The file that users call, which brings all the others. cli/starter.cpp says why it is static.
add_executable(hookcheck_command cli/starter.cpp)
set_target_properties(hookcheck_command PROPERTIES OUTPUT_NAME hookcheck
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
target_compile_features(hookcheck_command PRIVATE cxx_std_17)
target_compile_options(hookcheck_command PRIVATE -fno-exceptions)
target_compile_definitions(hookcheck_command PRIVATE HOOKCHECK_BIN_TO_PRELOADS="${bin_to_preloads}")
target_link_options(hookcheck_command PRIVATE ${hookcheck_self_contained})
add_dependencies(hookcheck_command hookcheck-main)
set(CMAKE_REQUIRED_LINK_OPTIONS -static)
check_cxx_source_compiles("int main() {}" HOOKCHECK_HAS_STATIC_LIBC)
unset(CMAKE_REQUIRED_LINK_OPTIONS)
if(HOOKCHECK_HAS_STATIC_LIBC)
  target_link_options(hookcheck_command PRIVATE -static)
endif()

add_executable(hookcheck-mpi mpi/rank.cpp)
set_target_properties(hookcheck-mpi PROPERTIES POSITION_INDEPENDENT_CODE ON
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${preload_dir})
target_link_libraries(hookcheck-mpi PRIVATE hookcheck)
target_link_options(hookcheck-mpi PRIVATE ${hookcheck_self_contained})
add_dependencies(hookcheck_command hookcheck-mpi)

function(add_preload name)
  add_library(hookcheck-${name} MODULE preload/${name}.cpp)
  set_target_properties(hookcheck-${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${preload_dir})
  target_link_libraries(hookcheck-${name} PRIVATE hookcheck)
  target_link_options(hookcheck-${name} PRIVATE ${hookcheck_self_contained} ${ARGN})
  add_dependencies(hookcheck_command hookcheck-${name})
endfunction()
# Binding a name lazily takes some KiB of a stack that may be short.
set(run_names ${CMAKE_CURRENT_SOURCE_DIR}/preload/run.map)
add_preload(run -Wl,-z,now -Wl,--version-script=${run_names})
set_property(TARGET hookcheck-run PROPERTY LINK_DEPENDS ${run_names})
target_compile_options(hookcheck-run PRIVATE -O2 -fno-exceptions -fno-threadsafe-statics -fvisibility-inlines-hidden)
add_preload(crash -Wl,-z,now)
target_compile_options(hookcheck-crash PRIVATE -O2 -fno-exceptions -funwind-tables -fno-threadsafe-statics -fvisibility-inlines-hidden)
add_preload(guard -Wl,-z,now)
target_compile_options(hookcheck-guard PRIVATE -O2 -fno-exceptions -funwind-tables -ftls-model=initial-exec)
add_preload(buffers -Wl,-z,now)
target_compile_options(hookcheck-buffers PRIVATE -O2 -fno-exceptions -funwind-tables -fno-threadsafe-statics -fvisibility-inlines-hidden)

# The command writes these from its own table of options, so they cannot differ from it.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  add_custom_command(OUTPUT hookcheck.1 hookcheck.bash DEPENDS hookcheck-main VERBATIM
    COMMAND hookcheck-main --man-page > hookcheck.1
    COMMAND hookcheck-main --bash-completion > hookcheck.bash)
  add_custom_target(hookcheck_pages DEPENDS hookcheck.1 hookcheck.bash)
  add_dependencies(hookcheck_command hookcheck_pages)
  if(HOOKCHECK_INSTALL)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hookcheck.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hookcheck.bash RENAME hookcheck
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  endif()
endif()

set(platforms ${CMAKE_CURRENT_BINARY_DIR}/platforms)
foreach(folder ${PROJECT_BINARY_DIR}/${preload_dir} ${platforms})
  execute_process(COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/preload/add-platforms ${folder} ${CMAKE_CXX_COMPILER})
endforeach()

if(HOOKCHECK_INSTALL)
  install(TARGETS hookcheck_command)
  install(TARGETS hookcheck-main DESTINATION ${preload_dir})
  install(TARGETS hookcheck-mpi hookcheck-run hookcheck-crash hookcheck-guard hookcheck-buffers DESTINATION ${preload_dir})
  install(DIRECTORY ${platforms}/ DESTINATION ${preload_dir})
endif()
