# The manual's ./app: a healthy MPI program that has the job check.
add_executable(example_job ${PROJECT_SOURCE_DIR}/examples/mpi_self_check.cpp)
target_link_libraries(example_job PRIVATE hookcheck::compiled openmpi)

add_suite(manual commands_test.cpp NEEDS hookcheck_command hookcheck_c hookcheck_compiled example_job archive)
