# The real libraries and toolchains that tests and benchmarks run against. scripts/test installs
# them all, and a missing one is an error.

set(HOOKCHECK_CONDA "" CACHE PATH "Where the conda-forge environments are: see scripts/conda-folder")
if(hookcheck_all_tests AND NOT EXISTS "${HOOKCHECK_CONDA}")
  message(FATAL_ERROR "HOOKCHECK_CONDA is '${HOOKCHECK_CONDA}', which does not exist. Run scripts/test --all.")
endif()

# Further arguments go to find_library.
function(require_library variable file)
  find_library(${variable} NAMES ${file} ${ARGN})
  if(NOT ${variable})
    message(FATAL_ERROR "${file} is missing. Run scripts/test, which installs it.")
  endif()
endfunction()

require_library(JEMALLOC libjemalloc.so.2)
require_library(MIMALLOC libmimalloc.so.2 PATHS ${HOOKCHECK_CONDA}/mimalloc-2)
require_library(TCMALLOC libtcmalloc_minimal.so.4)
require_library(TBBMALLOC libtbbmalloc_proxy.so.2)
require_library(UCS libucs.so.0)

# Debian's two MPI libraries, as the targets openmpi and mpich.
find_package(PkgConfig REQUIRED)
pkg_check_modules(OPENMPI REQUIRED ompi-c)
pkg_check_modules(MPICH REQUIRED mpich)
function(mpi_target name includes library)
  add_library(${name} INTERFACE)
  target_include_directories(${name} SYSTEM INTERFACE ${includes})
  target_compile_definitions(${name} INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(${name} INTERFACE ${library})
endfunction()
mpi_target(openmpi "${OPENMPI_INCLUDE_DIRS}" "${OPENMPI_LINK_LIBRARIES}")
require_library(LIBMPICH libmpich.so)
mpi_target(mpich "${MPICH_INCLUDE_DIRS}" ${LIBMPICH})

# Command lines of other compilers. What those for an old glibc link runs on that very glibc.
function(old_glibc_compiler variable environment)
  set(prefix ${HOOKCHECK_CONDA}/${environment})
  set(libraries ${prefix}/x86_64-conda-linux-gnu/sysroot/lib64)
  set(${variable} ${prefix}/bin/x86_64-conda-linux-gnu-g++ -static-libstdc++ -static-libgcc
      -Wl,--dynamic-linker=${libraries}/ld-linux-x86-64.so.2 -Wl,-rpath,${libraries}
      -Wl,--disable-new-dtags PARENT_SCOPE)
endfunction()
old_glibc_compiler(CXX_GLIBC_2_17 glibc-2.17)
old_glibc_compiler(CXX_GLIBC_2_12 glibc-2.12)

# foreign_build(OUTPUT COMPILER command... SOURCES files... [FLAGS ...] [DEPENDS ...]) builds one
# file in the current binary folder with a compiler that is not the project's.
file(GLOB_RECURSE hookcheck_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*)
function(foreign_build output)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMPILER;SOURCES;FLAGS;DEPENDS")
  set(sources)
  foreach(source ${arg_SOURCES})
    get_filename_component(source ${source} ABSOLUTE)
    list(APPEND sources ${source})
  endforeach()
  get_filename_component(folder ${CMAKE_CURRENT_BINARY_DIR}/${output} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${output}
    COMMAND ${arg_COMPILER} -std=c++17 -Wall -Wextra -Werror -I${PROJECT_SOURCE_DIR}/include
            ${sources} -o ${output} ${arg_FLAGS} -pthread -ldl
    DEPENDS ${sources} ${hookcheck_headers} ${arg_DEPENDS} VERBATIM)
  string(MAKE_C_IDENTIFIER "build_${output}" target)
  add_custom_target(${target} ALL DEPENDS ${output})
endfunction()
