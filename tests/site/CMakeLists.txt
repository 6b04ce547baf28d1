# Jobs under a real Slurm on Debian 13, and its ROCm. The programs are built here, and run there.
add_executable(site_job job.cpp)
target_compile_options(site_job PRIVATE -g -fno-builtin)
target_link_libraries(site_job PRIVATE openmpi)

add_fixture(rocm_pool_user rocm_steps.cpp)
add_fixture(rocm_virtual_user rocm_steps.cpp -DVIRTUAL_MEMORY)

add_suite(site slurm_test.cpp rocm_test.cpp NEEDS hookcheck_command)
