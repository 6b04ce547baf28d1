// A stand-in for an MPI library that defines a GPU's frees and passes them on, as MPICH does when
// it is built for a GPU. No package has such a build. Without WITH_CACHE it is a mere wrapper.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>

namespace {

int frees = 0;

template <class Function>
Function* next(const char* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen(library, RTLD_LAZY), name));
}

}  // namespace

extern "C" {

int cuMemFree_v2(unsigned long long block) {
  ++frees;
  return next<int(unsigned long long)>("libcuda.so.1", "cuMemFree_v2")(block);
}

int zeMemFree(void* context, void* block) {
  ++frees;
  return next<int(void*, void*)>("libze_loader.so.1", "zeMemFree")(context, block);
}

#ifdef WITH_CACHE
int PMPI_Init() { return 0; }

int expect_mpi_to_have_heard() {
  const char* cache = std::getenv("MPIR_CVAR_CH4_IPC_GPU_HANDLE_CACHE");
  return frees > 0 || (cache != nullptr && std::strcmp(cache, "specialized") != 0) ? 0 : 1;
}
#endif
}
