// A subscriber to OPAL's events, as its registration cache is, and as hcoll is.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>

namespace {

void* volatile last_release = nullptr;
bool subscribed = false;

template <class T>
T* from_opal(const char* name) {
  return reinterpret_cast<T*>(dlsym(RTLD_DEFAULT, name));
}

}  // namespace

extern "C" {

/// OPAL refuses where it has no hooks.
int subscribe_to_opal() {
  using callback = void(void*, std::size_t, void*, bool);
  callback* note = [](void* begin, std::size_t, void*, bool) { last_release = begin; };
  auto* subscribe = from_opal<int(callback*, void*)>("opal_mem_hooks_register_release");
  subscribed = subscribed || subscribe(note, nullptr) == 0;
  return 0;
}

/// These two pass if nothing depends on OPAL, or if it is told.
int expect_opal_to_hear() {
  if (*from_opal<int>("mca_rcache_base_used_mem_hooks") != 0) subscribe_to_opal();
  void* page = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  last_release = nullptr;
  munmap(page, 4096);
  return !subscribed || last_release == page ? 0 : 1;
}

int expect_opal_to_hear_trimming() {
  if (*from_opal<int>("mca_rcache_base_used_mem_hooks") != 0) subscribe_to_opal();
  void* top = sbrk(4096);
  last_release = nullptr;
  sbrk(-4096);
  return !subscribed || last_release == top ? 0 : 1;
}
}
