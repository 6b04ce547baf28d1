add_fixture(bugs bugs.cpp -g -fno-omit-frame-pointer -w)
add_fixture(sanitized_bugs bugs.cpp -g -fsanitize=address -w)
add_fixture(crash_handler handler_steps.cpp -O2)
target_link_libraries(fixture_crash_handler PRIVATE hookcheck::hookcheck)
add_executable(endings endings.cpp)
target_compile_options(endings PRIVATE -g -fno-builtin)
target_link_libraries(endings PRIVATE -pthread)
add_steps(mpi_bugs mpi_bugs.cpp openmpi)
if(hookcheck_all_tests)
  foreign_build(libold_bugs.so COMPILER ${CXX_GLIBC_2_12} SOURCES bugs.cpp FLAGS -shared -fPIC -fno-builtin -w -Wl,--exclude-libs,ALL)
  foreign_build(libold_crash_handler.so COMPILER ${CXX_GLIBC_2_12} SOURCES handler_steps.cpp
                FLAGS -shared -fPIC -fno-exceptions -Wl,--exclude-libs,ALL)
endif()

add_fixture(deep_allocator deep_allocator.cpp)

add_suite(crash delivery_test.cpp handler_test.cpp logs_test.cpp programs_test.cpp verdicts.cpp
          NEEDS hookcheck_command hookcheck_c mpi_programs guard_example_crash guard_preload)
target_link_libraries(crash_tests PRIVATE hookcheck_triage nlohmann_json::nlohmann_json)

# Only compiled here, so that it keeps building. scripts/fuzz links it with libFuzzer.
add_library(fuzz_triage OBJECT fuzz_triage.cpp)
target_link_libraries(fuzz_triage PRIVATE hookcheck_triage nlohmann_json::nlohmann_json)
