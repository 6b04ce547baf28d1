// A stand-in for an MPI library with a binary interface of its own. It only has the names.
#include <cstdlib>

#define NEVER_CALLED(name) \
  extern "C" int name() { std::abort(); }

NEVER_CALLED(PMPI_Init)
NEVER_CALLED(MPI_Init)

// A library of MPI 5 has this call, whatever its interface is.
extern "C" int MPI_Abi_get_version(int* major, int* minor) {
  *major = *minor = -1;
  return 0;
}
