// A stand-in for Cray MPICH, which no package has. As that does, it aborts when it is asked for GPU
// support and finds no transport layer. With GTL it is that layer.
#include <dlfcn.h>

#include <cstdlib>

#ifdef GTL
extern "C" int mpix_gtl_init() { return 0; }
#else
extern "C" int PMPI_Init() {
  if (std::getenv("MPICH_GPU_SUPPORT_ENABLED") != nullptr &&
      dlsym(RTLD_DEFAULT, "mpix_gtl_init") == nullptr)
    std::abort();
  return 0;
}
#endif
