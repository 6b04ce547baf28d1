add_compile_options(-O2 ${hookcheck_warnings})

# add_benchmark(NAME SOURCE [LIBRARY...]). The target `benchmarks` builds them all.
add_custom_target(benchmarks)
function(add_benchmark name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE hookcheck::hookcheck ${ARGN})
  add_dependencies(benchmarks ${name})
endfunction()

add_benchmark(empty_process empty_process.cpp)
add_benchmark(first_inspection first_inspection.cpp)
foreach(library openmpi mpich)
  add_benchmark(first_inspection_${library} first_inspection.cpp ${library})
  target_compile_definitions(first_inspection_${library} PRIVATE WITH_MPI)
endforeach()
add_benchmark(start_up start_up.cpp test_support)
add_dependencies(start_up fixture_plugin)
add_benchmark(job_merge job_merge.cpp test_support)

add_library(unmap_steps MODULE unmap_steps.cpp)
add_dependencies(benchmarks unmap_steps subject_libfabric subject_openmpi)

add_benchmark(triage_log triage_log.cpp test_support)
add_dependencies(triage_log hookcheck_command)

add_subdirectory(guard)
