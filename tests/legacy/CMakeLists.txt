add_suite(legacy hook_variables_test.cpp mpi_heap_test.cpp own_munmap_test.cpp wrapped_heap_test.cpp)
