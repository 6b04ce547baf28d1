// A plugin that uses Slingshot with no MPI, as NCCL's does. It runs libfabric's real cxi provider
// and its cache over libcxi_stand_in.cpp.
#include <dlfcn.h>
#include <malloc.h>
#include <rdma/fi_domain.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace {

constexpr std::size_t size = 1 << 20;
fid_domain* domain = nullptr;

/// Whether the provider has asked the device, and not only its cache.
bool registers_anew(void* buffer) {
  static std::uint64_t key = 0;
  auto* count = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "cxi_registrations"));
  const int before = count();
  fid_mr* region = nullptr;
  std::memset(buffer, 1, size);
  if (fi_mr_reg(domain, buffer, size, FI_SEND, 0, ++key, 0, &region, nullptr) != 0) _exit(5);
  fi_close(&region->fid);
  return count() > before;
}

void* map_at(void* where) {
  return mmap(where, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

}  // namespace

extern "C" {

int open_cxi_domain() {
  fi_info* hints = fi_allocinfo();
  hints->fabric_attr->prov_name = strdup("cxi");
  hints->domain_attr->mr_mode = FI_MR_ENDPOINT | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  fi_info* found = nullptr;
  fid_fabric* fabric = nullptr;
  int status = fi_getinfo(FI_VERSION(1, 18), nullptr, nullptr, 0, hints, &found);
  if (status == 0) status = fi_fabric(found->fabric_attr, &fabric, nullptr);
  if (status == 0) status = fi_domain(fabric, found, &domain, nullptr);
  if (status != 0) _exit(5);
  return 0;
}

int expect_cxi_cache() {
  void* buffer = map_at(nullptr);
  return registers_anew(buffer) && !registers_anew(buffer) ? 0 : 1;
}

int expect_fresh_cxi_cache() {
  void* mapped = map_at(nullptr);
  registers_anew(mapped);
  munmap(mapped, size);
  if (map_at(mapped) != mapped) _exit(5);
  if (!registers_anew(mapped)) return 1;

  mallopt(M_MMAP_THRESHOLD, 16 * size);
  // What libfabric allocates meanwhile goes there, and not to the top of the heap.
  void* volatile room = std::malloc(size);
  auto* block = static_cast<char*>(std::malloc(4 * size));
  std::free(room);
  char* buffer = block + 2 * size;
  registers_anew(buffer);
  std::free(block);
  malloc_trim(0);
  if (sbrk(0) > buffer) _exit(5);
  static auto* again = static_cast<char*>(std::malloc(8 * size));
  return again < buffer && registers_anew(buffer) ? 0 : 1;
}

/// It reads from the part that `realloc` has added. A hang there ends as a failed step.
int grow_registered_block() {
  std::signal(SIGALRM, [](int) { _exit(3); });
  alarm(3);
  void* block = std::malloc(size);
  registers_anew(block);
  static auto* grown = static_cast<volatile char*>(std::realloc(block, 4 * size));
  const char letter = grown[3 * size];
  alarm(0);
  return letter;
}

/// This object has a RUNPATH, so `run` cannot stand between it and `dlopen` of a bare name.
int open_ucx_by_name_and_exit() { std::exit(dlopen("libucs.so.0", RTLD_NOW) == nullptr ? 5 : 0); }
}
