// A client of UCX's device memory events, and a caller of ROCr. UCX reports a free before it makes
// the call, which without a device only fails.
#include <cstddef>
#include <cstdlib>

extern "C" {
#include <ucm/api/ucm.h>

int hsa_amd_memory_pool_free(void* block);
int hsa_amd_vmem_unmap(void* block, std::size_t size);
}

namespace {

int frees = 0;
bool is_tracking = false;

}  // namespace

extern "C" {

/// As UCX's memory type cache does, unless that is switched off.
int track_device_memory() {
  is_tracking = std::getenv("UCX_MEMTYPE_CACHE") == nullptr;
  if (!is_tracking) return 0;
  return ucm_set_event_handler(
      UCM_EVENT_MEM_TYPE_ALLOC | UCM_EVENT_MEM_TYPE_FREE, 1000,
      [](ucm_event_type_t type, ucm_event_t*, void*) {
        frees += type == UCM_EVENT_MEM_TYPE_FREE ? 1 : 0;
      },
      nullptr);
}

int expect_no_stale_memory_type() {
#ifdef VIRTUAL_MEMORY
  hsa_amd_vmem_unmap(&frees, 1);
#else
  hsa_amd_memory_pool_free(&frees);
#endif
  return is_tracking && frees == 0 ? 1 : 0;
}
}
