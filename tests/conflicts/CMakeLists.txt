add_fixture(conflict_steps steps.cpp)
add_fixture(early_extension late_allocator.cpp -DFIRST)
target_link_libraries(fixture_early_extension PRIVATE -Wl,--no-as-needed ${TCMALLOC})
add_fixture(late_extension late_allocator.cpp)
add_fixture(allocating_wrapper allocating_wrapper.cpp)
add_fixture(page_user page_user.cpp)

add_fixture(without_hidden_heap hidden_heap.cpp)
foreach(name hidden_heap stripped_hidden_heap)
  add_fixture(${name} hidden_heap.cpp)
  target_link_libraries(fixture_${name} PRIVATE ${JEMALLOC_ARCHIVE} m -Wl,--exclude-libs,ALL)
endforeach()
target_link_options(fixture_stripped_hidden_heap PRIVATE -s)

add_steps(mpich_solver mpi_user.cpp mpich)
add_steps(openmpi_solver mpi_user.cpp openmpi)
add_steps(mpi_translator mpi_user.cpp openmpi)
target_compile_definitions(fixture_mpi_translator PRIVATE TRANSLATES)

# No release of Debian or conda-forge has Open MPI 6.
add_fixture(open_mpi_6_inner_stand_in open_mpi_6_stand_in.cpp -DINNER_LIBRARY)
add_fixture(open_mpi_6_stand_in open_mpi_6_stand_in.cpp -DOWN_INTERFACE)
add_fixture(open_mpi_6_abi_stand_in open_mpi_6_stand_in.cpp)
foreach(name open_mpi_6_stand_in open_mpi_6_abi_stand_in)
  target_link_libraries(fixture_${name} PRIVATE fixture_open_mpi_6_inner_stand_in)
endforeach()

if(hookcheck_all_tests)
  # A program and a solver's library for one of the MPI libraries in a conda-forge environment.
  function(add_mpi_users name environment file)
    set(prefix ${HOOKCHECK_CONDA}/${environment})
    mpi_target(${name} ${prefix}/include ${prefix}/lib/${file})
    target_link_options(${name} INTERFACE -Wl,-rpath-link,${prefix}/lib -Wl,--allow-shlib-undefined)
    target_compile_definitions(${name} INTERFACE ${ARGN})
    add_mpi_subject(${name} ${name} ../mpi/mpi_steps.cpp)
    add_steps(${name}_solver mpi_user.cpp ${name})
  endfunction()
  add_mpi_users(mvapich_4 mvapich libmpi.so)
  add_mpi_users(mpich_5 mpich-5 libmpi.so)
  add_mpi_users(standard_abi mpich-5 libmpi_abi.so MPI_ABI)

  add_custom_command(OUTPUT Native.class DEPENDS Native.java VERBATIM
                     COMMAND javac --release 11 -d . ${CMAKE_CURRENT_SOURCE_DIR}/Native.java)
  add_custom_target(native_class ALL DEPENDS Native.class)
endif()

add_suite(conflicts allocators_test.cpp conflicts_test.cpp loader_test.cpp mpi_families_test.cpp runtimes_test.cpp
          NEEDS hookcheck_command mpi_programs crash_programs)
