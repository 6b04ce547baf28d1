require_library(UCM libucm.so.0)
require_library(EFENCE libefence.so.0)
find_program(GFORTRAN gfortran)
if(NOT GFORTRAN)
  message(FATAL_ERROR "gfortran is missing. Run scripts/test, which installs it.")
endif()
add_compile_options(-fsized-deallocation)
link_libraries(hookcheck::hookcheck)

# Optimised, as in a production build: what the compiler may assume of malloc matters here.
add_library(guard_malloc OBJECT guard_malloc.cpp)
target_compile_options(guard_malloc PRIVATE -O2 -fPIC)
add_library(guard_preload SHARED $<TARGET_OBJECTS:guard_malloc>)

# guard_program(NAME SOURCES files... [FLAGS ...] [LINK ...]) builds NAME in this folder.
function(guard_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;FLAGS;LINK")
  add_executable(guard_${name} ${arg_SOURCES})
  set_target_properties(guard_${name} PROPERTIES OUTPUT_NAME ${name})
  target_compile_options(guard_${name} PRIVATE ${arg_FLAGS})
  target_link_libraries(guard_${name} PRIVATE ${arg_LINK})
endfunction()

guard_program(bugs SOURCES bugs.cpp LINK guard_malloc)
guard_program(bugs_unguarded SOURCES bugs.cpp)
guard_program(whole_program SOURCES whole_program.cpp LINK guard_malloc)
guard_program(wrapper_program SOURCES wrapper_program.cpp guard_new.cpp)
guard_program(plugin_host SOURCES plugin_host.cpp FLAGS -ffunction-sections -fdata-sections LINK -Wl,--gc-sections)
add_library(guard_plugin OBJECT plugin.cpp)
target_compile_options(guard_plugin PRIVATE -fPIC)
add_library(guard_plugin_one SHARED $<TARGET_OBJECTS:guard_plugin>)
add_library(guard_plugin_other SHARED $<TARGET_OBJECTS:guard_plugin>)

add_fixture(this_release release_steps.cpp "-DSTEP(name)=this_##name")
add_fixture(other_release release_steps.cpp "-DSTEP(name)=other_##name" -DHOOKCHECK_VERSION_H -DHOOKCHECK_VERSION=990000
            "-DHOOKCHECK_VERSION_STRING=\"99.0.0\"" -DHOOKCHECK_DETAIL_RELEASE=v99_0_0)
add_fixture(early_release early_release.cpp)

guard_program(model_wrappers SOURCES model.cpp)
guard_program(model_runtime SOURCES model.cpp FLAGS -DTHROUGH_RUNTIME LINK guard_malloc)
guard_program(model_compiled_out SOURCES model.cpp guard_malloc.cpp FLAGS -DHOOKCHECK_NO_GUARD)
foreach(sanitizer address thread)
  guard_program(model_${sanitizer} SOURCES model.cpp guard_malloc.cpp
                FLAGS -DTHROUGH_RUNTIME -fsanitize=${sanitizer} LINK -fsanitize=${sanitizer})
endforeach()

guard_program(correct_program SOURCES correct_program.cpp FLAGS -fno-builtin)
guard_program(own_runtime SOURCES correct_program.cpp FLAGS -fno-builtin LINK -static-libstdc++ -rdynamic)
guard_program(watched_program SOURCES watched_program.cpp FLAGS -fno-builtin)
guard_program(array_program SOURCES array_program.cpp FLAGS -g -fno-builtin)
guard_program(odd_host SOURCES odd_host.cpp FLAGS -g -fno-builtin)
guard_program(counting_host SOURCES counting_host.cpp FLAGS -fno-builtin)
foreach(name first second)
  add_fixture(${name}_maker maker_plugin.cpp -fno-builtin)
endforeach()
guard_program(hooked_heap SOURCES hooked_heap.cpp)
guard_program(pool SOURCES pool.cpp)
guard_program(pool_address SOURCES pool.cpp FLAGS -fsanitize=address LINK -fsanitize=address)
guard_program(pool_unannotated SOURCES pool.cpp FLAGS -DHOOKCHECK_NO_ANNOTATIONS)

foreach(library mpich openmpi)
  guard_program(mpi_unmaps_${library} SOURCES mpi_unmaps.cpp LINK guard_malloc ${library} ${UCM} ${UCS})
endforeach()
foreach(example guard guard_whole_program annotate_pool crash)
  guard_program(example_${example} SOURCES ${PROJECT_SOURCE_DIR}/examples/${example}.cpp)
endforeach()

if(hookcheck_all_tests)
  foreign_build(late_crashes_2_17 COMPILER ${CXX_GLIBC_2_17} SOURCES late_crashes.cpp guard_malloc.cpp DEPENDS scenario.hpp)
  foreign_build(whole_program_2_12 COMPILER ${CXX_GLIBC_2_12} SOURCES whole_program.cpp guard_malloc.cpp DEPENDS scenario.hpp)
  foreach(cpu aarch64 powerpc64le)
    foreign_build(bugs_${cpu} COMPILER ${cpu}-linux-gnu-g++ SOURCES bugs.cpp guard_malloc.cpp)
  endforeach()
endif()

add_custom_command(OUTPUT arrays
  COMMAND ${GFORTRAN} ${CMAKE_CURRENT_SOURCE_DIR}/arrays.f90 $<TARGET_OBJECTS:guard_malloc> -o arrays -lstdc++ -ldl -pthread
  DEPENDS arrays.f90 guard_malloc $<TARGET_OBJECTS:guard_malloc> VERBATIM)
add_custom_command(OUTPUT stencil
  COMMAND ${GFORTRAN} -g ${CMAKE_CURRENT_SOURCE_DIR}/stencil.f90 -o stencil DEPENDS stencil.f90 VERBATIM)
add_custom_target(guard_arrays ALL DEPENDS arrays stencil)

set_source_files_properties(stacks_test.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
add_suite(guard arrays_test.cpp hosts_test.cpp stacks_test.cpp traced_test.cpp watch_test.cpp memory_test.cpp wrappers_test.cpp violations_test.cpp bugs_test.cpp model_test.cpp process_test.cpp
          releases_test.cpp thorough_test.cpp tools_test.cpp beneath_test.cpp correct_programs_test.cpp NEEDS hookcheck_command)
target_link_libraries(guard_tests PRIVATE nlohmann_json::nlohmann_json)
if(hookcheck_all_tests)
  add_dependencies(guard_suite archive)
endif()
add_subdirectory(traced)
