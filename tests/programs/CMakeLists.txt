add_suite(programs programs_test.cpp NEEDS hookcheck_command)
# Each line of the table is a test, and tests are listed when the program is linked.
set_target_properties(programs_tests PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/programs.tsv)
