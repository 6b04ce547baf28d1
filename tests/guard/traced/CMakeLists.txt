# Programs as users build them, at -O2 -g. NAME is an MPI job, NAME_headers has the guard compiled in,
# and NAME_2_17 runs on glibc 2.17 over the stand-in for Open MPI's old heap.
function(traced_build output)
  list(TRANSFORM ARGN REPLACE "^@" "${CMAKE_CURRENT_SOURCE_DIR}/" OUTPUT_VARIABLE words)
  set(inputs ${words})
  list(FILTER inputs INCLUDE REGEX "^${CMAKE_CURRENT_SOURCE_DIR}/|TARGET_")
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${output}.modules)
  add_custom_command(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${output} WORKING_DIRECTORY ${output}.modules
    COMMAND ${words} -O2 -g -o ../${output} DEPENDS ${inputs} job.h guard_malloc VERBATIM)
  add_custom_target(traced_${output} ALL DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${output})
  add_dependencies(traced_${output} fixtures_programs)
  add_dependencies(guard_suite traced_${output})
endfunction()

set(guard $<TARGET_OBJECTS:guard_malloc> -lstdc++ -ldl -pthread)
foreach(variant "" _headers)
  if(variant)
    set(extra ${guard})
  else()
    set(extra)
  endif()
  traced_build(arrays${variant} mpicc.openmpi @arrays.c ${extra})
  traced_build(vectors${variant} mpicxx.openmpi -DOMPI_SKIP_MPICXX @vectors.cpp ${extra})
  traced_build(fields${variant} mpif90.openmpi -fopenmp @fields.F90 ${extra})
endforeach()
pkg_check_modules(PYTHON REQUIRED python3)
traced_build(extension.so gcc -shared -fPIC ${PYTHON_CFLAGS} @extension.c)

if(hookcheck_all_tests)
  set(old_heap -DSERIAL -Wl,--no-as-needed ${PROJECT_BINARY_DIR}/tests/fixtures/libold_ptmalloc2_stand_in.so -pthread -ldl)
  set(link ${CXX_GLIBC_2_17})
  list(POP_FRONT link compiler)
  string(REPLACE g++ gcc c_compiler ${compiler})
  traced_build(arrays_2_17 ${c_compiler} ${link} @arrays.c ${old_heap})
  traced_build(vectors_2_17 ${compiler} ${link} @vectors.cpp ${old_heap})
  # Its shared runtime libraries are built for a later glibc.
  file(GLOB runtimes ${HOOKCHECK_CONDA}/glibc-2.12/lib/gcc/*/*/libquadmath.a ${HOOKCHECK_CONDA}/glibc-2.12/lib/gcc/*/*/libgomp.a)
  file(COPY ${runtimes} DESTINATION fields_2_17.modules)
  traced_build(fields_2_17 ${HOOKCHECK_CONDA}/glibc-2.12/bin/x86_64-conda-linux-gnu-gfortran -L. -static-libgfortran
               ${link} -fopenmp @fields.F90 ${old_heap})
endif()

# It is never built: the lint needs its compile command.
add_library(traced_vectors_flags OBJECT EXCLUDE_FROM_ALL vectors.cpp)
target_link_libraries(traced_vectors_flags PRIVATE openmpi)
