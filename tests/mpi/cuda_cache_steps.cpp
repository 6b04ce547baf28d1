// A listener to device frees alone, as UCX's registration cache is, and a caller of the driver's
// newer functions. PER_THREAD_STREAMS takes the names that `--default-stream per-thread` does.
#include <cstddef>

#ifdef PER_THREAD_STREAMS
#define cuMemFreeAsync cuMemFreeAsync_ptsz
#endif

extern "C" {
#include <ucm/api/ucm.h>

int cuMemFreeAsync(void* block, void* stream);
int cuMemUnmap(void* block, std::size_t size);
}

namespace {

volatile int frees = 0;
bool has_cache = false;

}  // namespace

extern "C" {

/// It goes without a cache where UCX has no events.
int cache_device_memory() {
  const auto count = [](ucm_event_type_t, ucm_event_t*, void*) { frees = frees + 1; };
  has_cache = ucm_set_event_handler(UCM_EVENT_MEM_TYPE_FREE, 1000, count, nullptr) == UCS_OK;
  return 0;
}

/// UCX reports a free before it calls CUDA, so this shows on the stub driver too.
int expect_cache_to_see_frees() {
  static char pretended;
  const int before = frees;
  cuMemFreeAsync(&pretended, nullptr);
  cuMemUnmap(&pretended, 1);
  return !has_cache || frees == before + 2 ? 0 : 1;
}
}
