find_package(benchmark REQUIRED)
require_library(TCMALLOC_DEBUG libtcmalloc_minimal_debug.so.4)
require_library(GLIBC_DEBUG libc_malloc_debug.so.0)

execute_process(COMMAND clang -print-file-name=libclang_rt.scudo_standalone-${CMAKE_SYSTEM_PROCESSOR}.so
                OUTPUT_VARIABLE scudo OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND gcc -print-file-name=libasan.so OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
set(peers --glibc-debug ${GLIBC_DEBUG} --scudo ${scudo} --asan ${asan})

set(test_sources ${PROJECT_SOURCE_DIR}/tests/guard)
add_library(bench_guard_malloc OBJECT ${test_sources}/guard_malloc.cpp)
target_link_libraries(bench_guard_malloc PUBLIC hookcheck::hookcheck)

# Makes NAME_bare, NAME_guarded and NAME_asan from one source.
function(add_variants name source)
  add_library(${name}_objects OBJECT ${source})
  add_executable(${name}_bare)
  add_executable(${name}_guarded)
  add_executable(${name}_asan ${source})
  target_link_libraries(${name}_objects PUBLIC ${ARGN})
  target_link_libraries(${name}_bare PRIVATE ${name}_objects)
  target_link_libraries(${name}_guarded PRIVATE ${name}_objects bench_guard_malloc)
  target_link_libraries(${name}_asan PRIVATE ${ARGN} -fsanitize=address)
  target_compile_options(${name}_objects PRIVATE -fsized-deallocation)
  target_compile_options(${name}_asan PRIVATE -fsized-deallocation -fsanitize=address)
endfunction()
add_variants(workloads workloads.cpp benchmark::benchmark)
add_variants(bugs ${test_sources}/bugs.cpp "")

add_custom_target(bench_guard USES_TERMINAL VERBATIM
  COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/compare.py ${CMAKE_CURRENT_BINARY_DIR}
          --jemalloc ${JEMALLOC} --mimalloc ${MIMALLOC} --tcmalloc-debug ${TCMALLOC_DEBUG}
          ${peers} --output guard-cost.json
  COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/present.py guard-cost.json guard-cost.svg
  DEPENDS workloads_bare workloads_guarded workloads_asan bugs_bare bugs_guarded bugs_asan)

add_executable(large_blocks large_blocks.cpp)
target_compile_options(large_blocks PRIVATE -fno-builtin)
add_custom_command(OUTPUT automatic_arrays DEPENDS automatic_arrays.f90 VERBATIM
  COMMAND gfortran -O2 ${CMAKE_CURRENT_SOURCE_DIR}/automatic_arrays.f90 -o automatic_arrays)
add_executable(many_blocks many_blocks.cpp)
target_compile_options(many_blocks PRIVATE -g)
add_executable(exchange exchange.cpp)
target_link_libraries(exchange PRIVATE openmpi)
add_custom_target(bench_guard_programs USES_TERMINAL VERBATIM
  COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/programs.py --hookcheck $<TARGET_FILE:hookcheck_command>
          --built ${CMAKE_CURRENT_BINARY_DIR} ${peers}
  DEPENDS hookcheck_command automatic_arrays exchange large_blocks many_blocks workloads_bare)
