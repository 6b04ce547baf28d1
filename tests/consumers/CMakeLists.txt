set(examples ${PROJECT_SOURCE_DIR}/examples)
add_executable(with_catch2_2 ${examples}/catch2_test.cpp failing_tests.cpp)
target_link_libraries(with_catch2_2 PRIVATE hookcheck::hookcheck test_support)

if(hookcheck_all_tests)
  set(catch2_3 ${HOOKCHECK_CONDA}/catch2-3)
  foreign_build(with_catch2_3 COMPILER ${CMAKE_CXX_COMPILER} SOURCES ${examples}/catch2_test.cpp failing_tests.cpp
                FLAGS -isystem ${catch2_3}/include -L${catch2_3}/lib -Wl,-rpath,${catch2_3}/lib -lCatch2Main -lCatch2)
endif()

# For clang-tidy, and for the tests of the build systems.
add_library(compiled_consumer_objects OBJECT compiled_consumer.cpp)
target_link_libraries(compiled_consumer_objects PRIVATE hookcheck::compiled)
set_target_properties(compiled_consumer_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)

# What reusing-compiler hands out in place of compiling.
add_library(consumer_objects OBJECT consumer.cpp second_file.cpp)
target_link_libraries(consumer_objects PRIVATE hookcheck::hookcheck)
set_target_properties(consumer_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
set(compiled consumer_objects compiled_consumer_objects self_check hookcheck_c hookcheck_compiled hookcheck_triage hookcheck_command hookcheck-main
             hookcheck-run hookcheck-crash hookcheck-guard hookcheck-buffers)
list(TRANSFORM compiled REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
file(GENERATE OUTPUT objects.txt CONTENT "$<JOIN:${objects},\n>\n")

add_suite(consumers consumers_test.cpp frameworks_test.cpp single_header_test.cpp manual_test.cpp
          NEEDS ${compiled} subject_openmpi scoped_googletest)
