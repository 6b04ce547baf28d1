enable_language(C)
set(old ${CMAKE_CURRENT_SOURCE_DIR}/0.1)
set(old_include ${CMAKE_CURRENT_BINARY_DIR}/include)
execute_process(COMMAND ${CMAKE_COMMAND} -E tar xf ${old}/headers.tar.gz
                WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

function(released_program name source)
  add_executable(released_${name} ${old}/${source})
  set_target_properties(released_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(released_${name} PRIVATE ${ARGN})
endfunction()
released_program(in_cpp program.cpp hookcheck::hookcheck)
released_program(compiled_out program.cpp hookcheck::hookcheck)
target_compile_definitions(released_compiled_out PRIVATE HOOKCHECK_NO_GUARD HOOKCHECK_NO_ANNOTATIONS)
target_compile_options(released_compiled_out PRIVATE -w)  # gcc sees the bad frees that it never reaches
released_program(job_in_cpp job.cpp hookcheck::hookcheck openmpi)
released_program(matchers matchers.cpp hookcheck::hookcheck test_support)
released_program(in_c program.c hookcheck::c)
released_program(job_in_c program.c hookcheck::c openmpi)
target_compile_definitions(released_job_in_c PRIVATE WITH_MPI)

add_fixture(old_plugin ${old}/plugin.cpp "-DSTEP(name)=old_##name" -O0 -I${old_include})
add_fixture(new_plugin ${old}/plugin.cpp "-DSTEP(name)=new_##name" -O0 -I${PROJECT_SOURCE_DIR}/include)

add_suite(released ${old}/promises_test.cpp NEEDS hookcheck_command)
target_link_libraries(released_tests PRIVATE nlohmann_json::nlohmann_json)
