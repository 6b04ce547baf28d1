// A profiler of MPI that counts sends. With BY_DLSYM it finds MPI's functions as it is loaded.
#include <dlfcn.h>
#include <mpi.h>

#include <cstdio>

#ifdef BY_DLSYM
#define NEXT(name) next_##name
#define FIND(name)                \
  static const auto next_##name = \
      reinterpret_cast<decltype(&MPI_##name)>(dlsym(RTLD_NEXT, "MPI_" #name));
#else
#define NEXT(name) PMPI_##name
#define FIND(name)
#endif

FIND(Init_thread)
FIND(Isend)
FIND(Wait)
FIND(Finalize)

static int sends = 0;

int MPI_Init_thread(int* count, char*** words, int wanted, int* given) {
  return NEXT(Init_thread)(count, words, wanted, given);
}

int MPI_Isend(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm group,
              MPI_Request* request) {
  ++sends;
  return NEXT(Isend)(data, count, type, peer, tag, group, request);
}

int MPI_Wait(MPI_Request* request, MPI_Status* status) { return NEXT(Wait)(request, status); }

int MPI_Finalize() {
  if (sends != 0) std::printf("profiled %d sends\n", sends);
  return NEXT(Finalize)();
}
