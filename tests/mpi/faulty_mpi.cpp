// Faults for a library with MPICH's interface. A large message never leaves, or lacks its last
// byte, and `MPI_Finalize` crashes.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>

extern "C" int MPI_Isend(const void* bytes, int size, int type, int to, int tag, int ranks,
                         int* request) {
  const bool is_large = size > 100000;
  while (is_large && std::getenv("SEND_IS_STUCK") != nullptr) pause();
  auto* next = reinterpret_cast<decltype(&MPI_Isend)>(dlsym(RTLD_NEXT, "MPI_Isend"));
  return next(bytes, is_large ? size - 1 : size, type, to, tag, ranks, request);
}

extern "C" int MPI_Finalize() { std::abort(); }
