// A subscriber to OPAL's events, as its registration cache is, and as hcoll is.
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>

namespace {

void* volatile last_release = nullptr;
volatile std::size_t last_size = 0;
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
  callback* note = [](void* begin, std::size_t size, void*, bool) {
    last_release = begin;
    last_size = size;
  };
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

/// And of nothing else: the calls that keep their pages come in between.
int expect_opal_to_hear_every_call() {
  subscribe_to_opal();
  constexpr std::size_t size = 8192;
  constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS;
  int faults = 0;
  const auto expect = [&](void* begin, auto call) {
    last_release = nullptr;
    call();
    faults += last_release == begin && (begin == nullptr || last_size == size) ? 0 : 1;
  };
  void* pages = nullptr;
  expect(nullptr, [&] { pages = mmap(nullptr, size, PROT_READ, flags, -1, 0); });
  expect(pages, [&] { return mmap(pages, size, PROT_READ, flags | MAP_FIXED, -1, 0); });
  expect(nullptr, [&] { madvise(pages, size, MADV_WILLNEED); });
  expect(pages, [&] { madvise(pages, size, MADV_DONTNEED); });
  expect(pages, [&] { mremap(pages, size, size, 0); });
  const int segment = shmget(IPC_PRIVATE, size, 0600);
  expect(pages, [&] { shmat(segment, pages, SHM_REMAP); });
  shmctl(segment, IPC_RMID, nullptr);
  expect(pages, [&] { shmdt(pages); });
  pages = mmap(nullptr, size, PROT_READ, flags, -1, 0);
  expect(pages, [&] { munmap(pages, size); });
  expect(nullptr, [&] { pages = sbrk(size); });
  expect(pages, [&] { sbrk(-static_cast<std::intptr_t>(size)); });
  sbrk(size);
  expect(pages, [&] { return from_opal<int(void*)>("brk")(pages); });  // an import would be a way
  return faults;
}
}
