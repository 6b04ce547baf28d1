// A real registration cache of libfabric 1.17 or 2.1, with its real memhooks. Only a provider with
// a device starts one, so this is linked with the static library, and calls what that provider
// would.
#include <rdma/fabric.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>

extern "C" {
void fi_ini();
extern void* default_monitor;
int ofi_mr_cache_init(void* domain, void** monitors, void* cache);
void ofi_monitors_del_cache(void* cache);
void __real_ofi_mr_cache_notify(void* cache, const void* begin, std::size_t size);
}

namespace {

/// `struct ofi_mr_cache`, of which a provider fills in the end.
struct {
  void* state[FI_MAJOR_VERSION == 1 ? 46 : 49];
  int (*add_region)();
  void (*delete_region)();
} cache;

/// As much of `struct util_domain` as a cache touches, which is a count of its users.
long domain[64];

bool has_cache = false;
const void* volatile last_notice = nullptr;
thread_local int notices = 0;

}  // namespace

extern "C" {

void __wrap_ofi_mr_cache_notify(void* notified, const void* begin, std::size_t size) {
  last_notice = begin;
  ++notices;
  __real_ofi_mr_cache_notify(notified, begin, size);
}

/// As a provider does, it goes without a cache where it gets no monitor.
int start_fabric_cache() {
  fi_ini();
  void* monitors[16] = {default_monitor};
  cache.add_region = [] { return 0; };
  cache.delete_region = [] {};
  has_cache = ofi_mr_cache_init(domain, monitors, &cache) == 0;
  return 0;
}

int stop_fabric_cache() {
  if (has_cache) ofi_monitors_del_cache(&cache);
  has_cache = false;
  return 0;
}

int expect_fabric_cache() { return has_cache ? 0 : 1; }

int expect_fabric_to_hear() {
  void* page = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  last_notice = nullptr;
  munmap(page, 4096);
  return !has_cache || last_notice == page ? 0 : 1;
}

int expect_fabric_to_hear_trimming() {
  void* top = sbrk(4096);
  last_notice = nullptr;
  notices = 0;
  sbrk(-4096);
  // A repair's notice may start a byte early.
  return !has_cache || last_notice == top || last_notice == static_cast<char*>(top) - 1 ? 0 : 1;
}

int expect_one_notice() { return notices == 1 ? 0 : 1; }

/// With this name exported and none of libfabric's, it is as an MPICH that has libfabric inside.
int PMPI_Init() { return 1; }
}
