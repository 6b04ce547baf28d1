# A UCX cache under Open MPI, in a program that was built without hookcheck.
add_executable(unmodified_job unmodified_job.cpp ../mpi/ucx_cache_steps.cpp)
target_link_libraries(unmodified_job PRIVATE openmpi ${UCS})

foreach(variant PLAIN OWN_NEW OWN_MALLOC)
  add_executable(awkward_${variant} awkward_program.cpp)
  target_compile_options(awkward_${variant} PRIVATE -D${variant} -fno-builtin -Wno-mismatched-new-delete)
endforeach()

add_fixture(habits habits.cpp)
add_fixture(closing_heap closing_heap.cpp)
add_fixture(profiler profiler.cpp)
add_fixture(serial_mpi serial_mpi.cpp)
add_fixture(unknown_mpi_stand_in unknown_mpi_stand_in.cpp)
target_link_options(fixture_unknown_mpi_stand_in PRIVATE -Wl,--hash-style=sysv)

if(hookcheck_all_tests)
  add_custom_target(archive ALL VERBATIM
    COMMAND ${CMAKE_COMMAND} -E env HOOKCHECK_CONDA=${HOOKCHECK_CONDA}
            ${PROJECT_SOURCE_DIR}/scripts/make-archive ${PROJECT_BINARY_DIR})
endif()

add_suite(command command_test.cpp run_test.cpp starts_test.cpp unnoticed_test.cpp outcome_test.cpp
          show_test.cpp mpi_library_test.cpp NEEDS hookcheck_command mpi_programs)
