# Jobs on a verbs device. The whole test program runs in the guest, where ctest cannot reach its
# cases, so they are in two halves with one boot each.

foreach(library openmpi mpich openmpi_5 intel_mpi)
  foreach(program ways plain)
    add_executable(${program}_${library} ${program}.cpp)
    target_compile_options(${program}_${library} PRIVATE -O2 -fno-builtin)
    target_link_libraries(${program}_${library} PRIVATE -Wl,--as-needed ${library})
  endforeach()
endforeach()
# The same ways, with one-sided transfers.
add_executable(windows_openmpi_5 ways.cpp)
target_compile_options(windows_openmpi_5 PRIVATE -O2 -fno-builtin -DONE_SIDED)
target_link_libraries(windows_openmpi_5 PRIVATE openmpi_5)
# Intel's runtime has no header, and has the interface of MPICH.
foreach(program ways_intel_mpi plain_intel_mpi)
  target_include_directories(${program} SYSTEM PRIVATE ${MPICH_INCLUDE_DIRS})
  target_compile_definitions(${program} PRIVATE MPICH_SKIP_MPICXX)
endforeach()

add_executable(inspections inspections.cpp)
target_compile_options(inspections PRIVATE -O2)
target_link_libraries(inspections PRIVATE hookcheck::hookcheck openmpi)

add_executable(churn_openmpi_5 churn.cpp)
target_compile_options(churn_openmpi_5 PRIVATE -O2 -fno-builtin)
target_link_libraries(churn_openmpi_5 PRIVATE openmpi_5 pthread)

add_executable(unknowing_rank ${PROJECT_SOURCE_DIR}/tools/mpi/rank.cpp)
target_compile_options(unknowing_rank PRIVATE -Wp,-DHOOKCHECK_DETAIL_KNOWS_ONLY_GLIBC)  # so it is linted once
target_link_libraries(unknowing_rank PRIVATE hookcheck::hookcheck ${hookcheck_self_contained})

require_library(LIBFABRIC libfabric.so)
add_fixture(verbs_domain verbs_domain.cpp)
target_link_libraries(fixture_verbs_domain PRIVATE ${LIBFABRIC})
add_fixture(unlinked_verbs_domain verbs_domain.cpp -DBY_DLOPEN)
add_fixture(mpi_halo window_user.cpp -DMAKE_WINDOW=MPI_Win_create)
add_fixture(profiling_window_user window_user.cpp -DMAKE_WINDOW=PMPI_Win_create)

add_executable(rdma_tests device.cpp healthy_test.cpp broken_test.cpp guard_test.cpp proof_test.cpp stock_test.cpp)
target_link_libraries(rdma_tests PRIVATE test_support)
target_precompile_headers(rdma_tests REUSE_FROM test_main)
add_custom_target(rdma_suite)
add_dependencies(rdma_suite rdma_tests rdma_programs hookcheck_command hookcheck_c buffers_buffers_mpich
                 fixture_ucx_1_13_cache fixture_unmapping_plugin fixture_munmap_tracer)

function(add_half name cases)
  add_test(NAME rdma:${name}_half COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/guest ${HOOKCHECK_CONDA}/guest
           $<TARGET_FILE:rdma_tests> ${cases} --warn NoTests --durations yes --use-colour no)
  set_tests_properties(rdma:${name}_half PROPERTIES TIMEOUT 3100 COST 1000 LABELS rdma)
endfunction()
add_half(first "[first]")
add_half(second "~[first]~[.]")
