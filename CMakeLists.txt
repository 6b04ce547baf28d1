cmake_minimum_required(VERSION 3.16)

file(STRINGS VERSION hookcheck_version LIMIT_COUNT 1)
project(hookcheck VERSION ${hookcheck_version} LANGUAGES CXX
        DESCRIPTION "Finds conflicts between malloc and munmap hooks at start-up")

include(GNUInstallDirs)

add_library(hookcheck INTERFACE)
add_library(hookcheck::hookcheck ALIAS hookcheck)
target_include_directories(hookcheck INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(hookcheck INTERFACE cxx_std_17)
# Both are parts of libc from glibc 2.34 on.
target_link_libraries(hookcheck INTERFACE ${CMAKE_DL_LIBS} pthread)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" hookcheck_top_level)

option(HOOKCHECK_INSTALL "Install hookcheck's headers and package files" ${hookcheck_top_level})
option(HOOKCHECK_C "Build the library for C and Fortran even if nothing links it" ${hookcheck_top_level})
if(hookcheck_top_level)
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_CXX_STANDARD 17)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release)
  endif()
  find_package(CLI11 QUIET)
  find_package(nlohmann_json QUIET)
endif()
if(CLI11_FOUND AND nlohmann_json_FOUND AND hookcheck_top_level)
  set(hookcheck_has_libraries ON)
endif()
option(HOOKCHECK_COMMAND "Build the hookcheck command, which needs CLI11 and nlohmann/json" ${hookcheck_has_libraries})

# What we compile carries a private C++ runtime. It then brings none into a C or Fortran program,
# needs none on an old cluster, and works where `new` and `delete` are split.
set(hookcheck_self_contained -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL -Wl,--as-needed)
if(HOOKCHECK_C)
  add_subdirectory(bindings)
else()
  add_subdirectory(bindings EXCLUDE_FROM_ALL)
endif()
if(HOOKCHECK_COMMAND)
  find_package(CLI11 REQUIRED)
  find_package(nlohmann_json REQUIRED)
  add_subdirectory(tools)
elseif(hookcheck_top_level)
  message(STATUS "The hookcheck command is left out: see HOOKCHECK_COMMAND")
endif()
if(HOOKCHECK_INSTALL)
  include(cmake/install.cmake)
endif()

if(hookcheck_top_level)
  option(BUILD_TESTING "Build the examples, and the tests and benchmarks if they are asked for" ON)
  set(HOOKCHECK_TESTS OFF CACHE STRING "The tier of tests to build: unit, quick or all. See scripts/test")
  if(BUILD_TESTING)
    add_subdirectory(examples)
    if(HOOKCHECK_TESTS)
      include(cmake/tests.cmake)
    endif()
  endif()
endif()
