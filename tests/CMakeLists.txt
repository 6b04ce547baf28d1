find_package(Catch2 2 REQUIRED)
find_package(nlohmann_json REQUIRED)
include(Catch)
add_compile_options(${hookcheck_warnings})

configure_file(support/paths.hpp.in include/support/paths.hpp @ONLY)
add_library(test_support STATIC support/main.cpp support/report.cpp support/run.cpp)
target_include_directories(test_support PUBLIC . ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(test_support PUBLIC Catch2::Catch2 PRIVATE nlohmann_json::nlohmann_json)

# add_suite(NAME SOURCE...) makes one Catch2 program, and one ctest test of each of its cases.
function(add_suite name)
  add_executable(${name}_tests ${ARGN})
  target_link_libraries(${name}_tests PRIVATE test_support hookcheck::hookcheck)
  catch_discover_tests(${name}_tests TEST_PREFIX "${name}: " PROPERTIES TIMEOUT 600)
endfunction()

foreach(folder fixtures subject unit heaps hosts mpi legacy guard consumers command crash released)
  add_subdirectory(${folder})
endforeach()
