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

if(hookcheck_all_tests)
  add_custom_command(OUTPUT Native.class DEPENDS Native.java VERBATIM
                     COMMAND javac --release 11 -d . ${CMAKE_CURRENT_SOURCE_DIR}/Native.java)
  add_custom_target(native_class ALL DEPENDS Native.class)
endif()

add_suite(conflicts conflicts_test.cpp NEEDS hookcheck_command mpi_programs crash_programs)
