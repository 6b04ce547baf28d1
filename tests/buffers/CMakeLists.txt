# mpi_build(OUTPUT SOURCE COMPILER FLAG...): a program as users build it, with its lines.
function(mpi_build output source compiler)
  get_filename_component(source ${source} ABSOLUTE)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${output}.modules)
  add_custom_command(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${output} WORKING_DIRECTORY ${output}.modules
    COMMAND ${compiler} -g -w ${source} ${ARGN} -pthread -o ../${output} DEPENDS ${source} VERBATIM)
  add_custom_target(buffers_${output} ALL DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${output})
endfunction()

foreach(library openmpi mpich)
  mpi_build(buffers_${library} buffers.c mpicc.${library})
  mpi_build(every_call_${library} every_call.c mpicc.${library})
  add_executable(throwing_${library} throwing.cpp)
  target_link_libraries(throwing_${library} PRIVATE ${library})
  foreach(binding F77 F90 F08)
    mpi_build(buffers_${binding}_${library} buffers.F90 mpif90.${library} -D${binding} -ffree-line-length-none
              -fallow-argument-mismatch)
  endforeach()
endforeach()
mpi_build(every_large_call_mpich every_call.c mpicc.mpich -DLARGE=_c)
mpi_build(buffers_with_guard buffers.c mpicc.openmpi -Wl,--no-as-needed $<TARGET_FILE:guard_preload>
          -Wl,-rpath,$<TARGET_FILE_DIR:guard_preload>)
add_dependencies(buffers_buffers_with_guard guard_preload)

add_executable(example_exchange ${PROJECT_SOURCE_DIR}/examples/exchange.cpp)
target_link_libraries(example_exchange PRIVATE openmpi)

add_fixture(mpi_profiler profiler.cpp)
add_fixture(dlsym_mpi_profiler profiler.cpp -DBY_DLSYM)
foreach(fixture mpi_profiler dlsym_mpi_profiler)
  target_link_libraries(fixture_${fixture} PRIVATE openmpi ${CMAKE_DL_LIBS})
endforeach()
add_fixture(unknown_mpi unknown_mpi.cpp)
add_executable(unknown_mpi_user unknown_mpi.cpp)
target_compile_definitions(unknown_mpi_user PRIVATE PROGRAM)
target_link_libraries(unknown_mpi_user PRIVATE fixture_unknown_mpi)

if(hookcheck_all_tests)
  function(conda_build name environment library)
    set(prefix ${HOOKCHECK_CONDA}/${environment})
    mpi_build(buffers_${name} buffers.c gcc ${ARGN} -I${prefix}/include ${prefix}/lib/${library}
              -Wl,-rpath,${prefix}/lib,--allow-shlib-undefined)
  endfunction()
  conda_build(openmpi_5 openmpi-5 libmpi.so)
  conda_build(standard_abi mpich-5 libmpi_abi.so -DMPI_ABI)
  list(TRANSFORM MPICH_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpich_headers)
  conda_build(intel_mpi intel-mpi libmpi.so.12 ${mpich_headers})
endif()

add_suite(buffers buffers_test.cpp codes_test.cpp interfaces_test.cpp NEEDS hookcheck_command)
target_link_libraries(buffers_tests PRIVATE nlohmann_json::nlohmann_json)
