find_package(Catch2 REQUIRED)
include(Catch)
add_compile_options(${hookcheck_warnings})

# What needs Catch2 alone. Every suite reuses its precompiled header.
add_library(test_main STATIC support/main.cpp support/run.cpp)
target_include_directories(test_main PUBLIC .)
if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  target_include_directories(test_main PUBLIC support/catch2_3)
endif()
target_link_libraries(test_main PUBLIC Catch2::Catch2)
target_precompile_headers(test_main PRIVATE <catch2/catch.hpp>)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# add_suite(NAME SOURCE... [NEEDS TARGET...]) makes the Catch2 program NAME_tests, and one ctest test
# of each of its cases, with the label NAME. Only the tier `all` has the cases tagged [all].
# A case tagged [debian12] is about a fault that Debian 13's libraries cannot be made to have.
# The target NAME_suite builds the program and what its tests run: the other targets of its folder,
# what `every_suite_needs`, and NEEDS. FOLDER_programs stands for the targets of another folder.
function(add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" NEEDS)
  add_executable(${name}_tests ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name}_tests PRIVATE ${every_suite_links} hookcheck::hookcheck)
  target_precompile_headers(${name}_tests REUSE_FROM test_main)
  set(selection "~[.]")
  if(NOT hookcheck_all_tests)
    string(APPEND selection "~[all]")
  endif()
  if(OPENMPI_VERSION VERSION_GREATER_EQUAL 5)
    string(APPEND selection "~[debian12]")
  endif()
  catch_discover_tests(${name}_tests TEST_SPEC ${selection} TEST_PREFIX "${name}: "
    PROPERTIES TIMEOUT 600 LABELS ${name} ENVIRONMENT HOOKCHECK_TEST_TIER=${HOOKCHECK_TESTS})
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  add_custom_target(${name}_suite)
  add_dependencies(${name}_suite ${name}_tests ${folder}_programs ${every_suite_needs} ${arg_NEEDS})
endfunction()

function(add_folders)
  foreach(folder ${ARGN})
    add_subdirectory(${folder})
    get_directory_property(programs DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    list(FILTER programs EXCLUDE REGEX "_(tests|suite)$")
    add_custom_target(${folder}_programs)
    add_dependencies(${folder}_programs test_main ${programs})
  endforeach()
endfunction()

set(every_suite_links test_main)
add_folders(unit)
if(HOOKCHECK_TESTS STREQUAL unit)
  return()
endif()

find_package(nlohmann_json REQUIRED)
configure_file(support/paths.hpp.in include/support/paths.hpp @ONLY)
add_library(test_support STATIC support/report.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(test_support PUBLIC test_main PRIVATE nlohmann_json::nlohmann_json)

set(every_suite_links test_support)
add_folders(encodings)
set(every_suite_needs fixtures_programs subject_programs self_check)
add_folders(fixtures subject heaps hosts mpi legacy guard buffers downstream consumers command crash conflicts released)
if(hookcheck_all_tests)
  add_folders(manual packaging programs rdma site)
endif()
