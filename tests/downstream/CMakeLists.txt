# Other people's programs. Each is built in three forms: NAME_plain has nothing of the guard and is
# started by `hookcheck run`; NAME_header_only and NAME_compiled have it compiled in.
find_package(GTest REQUIRED)
add_compile_options(-g -fno-builtin)
set(header_only hookcheck::hookcheck)
set(compiled hookcheck::compiled)
set(plain hookcheck::hookcheck)
set(compiled_library $<TARGET_FILE:hookcheck_compiled>)

foreach(form header_only compiled)
  add_library(guard_${form} OBJECT built_in.cpp)
  target_link_libraries(guard_${form} PRIVATE ${${form}})
  target_compile_options(guard_${form} PRIVATE -g0)
  set(${form}_objects $<TARGET_OBJECTS:guard_${form}>)
  set(${form}_macro -DBUILT_IN)

  add_executable(scoped_${form} scoped_tests.cpp ${${form}_objects})
  target_compile_options(scoped_${form} PRIVATE -fopenmp)
  target_link_libraries(scoped_${form} PRIVATE ${${form}} test_support -fopenmp)
endforeach()
target_compile_options(scoped_compiled PRIVATE -O2)

foreach(form plain header_only compiled)
  foreach(name pool_user memory_user)
    add_executable(${name}_${form} ${name}.cpp ${${form}_objects})
    target_link_libraries(${name}_${form} PRIVATE ${${form}})
  endforeach()
  add_custom_command(OUTPUT arrays_${form} VERBATIM COMMAND_EXPAND_LISTS
    COMMAND gfortran -g -ffpe-trap=invalid -cpp ${${form}_macro} ${CMAKE_CURRENT_SOURCE_DIR}/arrays.f90 ${${form}_objects}
            ${${form}_library} -o arrays_${form} -lstdc++ -ldl -pthread
    DEPENDS arrays.f90 guard_header_only guard_compiled ${${form}_objects} ${${form}_library})
  list(APPEND by_other_compilers arrays_${form})
endforeach()
# A weak symbol could not lead such a program to the guard.
target_compile_options(pool_user_plain PRIVATE -fno-pie)
target_link_options(pool_user_plain PRIVATE -no-pie)

add_executable(pool_messages pool_messages.cpp)
target_link_libraries(pool_messages PRIVATE hookcheck::compiled openmpi)
add_executable(only_mpi only_mpi.cpp)
target_link_libraries(only_mpi PRIVATE mpich)

add_executable(compiled_job_check ${PROJECT_SOURCE_DIR}/examples/mpi_self_check.cpp)
target_link_libraries(compiled_job_check PRIVATE hookcheck::compiled mpich)

add_executable(scoped_googletest ${PROJECT_SOURCE_DIR}/examples/googletest.cpp failing_googletest.cpp)
target_compile_options(scoped_googletest PRIVATE -O2)
target_link_libraries(scoped_googletest PRIVATE hookcheck::compiled GTest::gtest_main)

set(c_library -I${PROJECT_SOURCE_DIR}/include $<TARGET_FILE:hookcheck_c> -Wl,-rpath,$<TARGET_FILE_DIR:hookcheck_c>)
add_custom_command(OUTPUT scoped_in_c DEPENDS scoped.c hookcheck_c VERBATIM
  COMMAND gcc -g -std=gnu89 -Wall -Werror ${CMAKE_CURRENT_SOURCE_DIR}/scoped.c ${c_library} -o scoped_in_c)
add_custom_command(OUTPUT scoped_in_fortran DEPENDS scoped.f90 hookcheck_c ${PROJECT_SOURCE_DIR}/bindings/hookcheck.f90 VERBATIM
  COMMAND gfortran -g ${PROJECT_SOURCE_DIR}/bindings/hookcheck.f90 ${CMAKE_CURRENT_SOURCE_DIR}/scoped.f90 ${c_library} -o scoped_in_fortran)
add_custom_target(downstream_others ALL DEPENDS ${by_other_compilers} scoped_in_c scoped_in_fortran)

# The suite itself must have the flags of the precompiled header.
set_property(DIRECTORY PROPERTY COMPILE_OPTIONS ${hookcheck_warnings})
add_suite(downstream scope_test.cpp pools_test.cpp usage_test.cpp fill_test.cpp forms_test.cpp NEEDS hookcheck_command)
