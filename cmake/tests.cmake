# Each tier has what the one before it has:
#   unit   tests/unit, which needs Catch2 alone
#   quick  what runs on Debian's packages for this CPU
#   all    conda-forge's stacks, other CPUs, the archive, the slow cases and the benchmarks
if(NOT HOOKCHECK_TESTS MATCHES "^(unit|quick|all)$")
  message(FATAL_ERROR "HOOKCHECK_TESTS is '${HOOKCHECK_TESTS}', and must be unit, quick, all or OFF.")
endif()
string(COMPARE EQUAL ${HOOKCHECK_TESTS} all hookcheck_all_tests)
set(hookcheck_warnings -Wall -Wextra -Wpedantic -Wshadow -Werror)

enable_testing()
if(NOT HOOKCHECK_TESTS STREQUAL unit)
  include(cmake/packages.cmake)
endif()
add_subdirectory(tests)
if(hookcheck_all_tests)
  add_subdirectory(bench)
endif()
