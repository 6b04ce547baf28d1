// Sends a buffer, gives its pages up, gets new ones at the same address, and sends other bytes.
// The receiver names the ways after which those did not arrive. The steps are its arguments:
//
//   open=FILE   dlopen
//   deep=FILE   dlopen with RTLD_DEEPBIND; the way `munmap` then goes through that plugin
//   call=NAME   call `int NAME()` of the library that was opened last
//   repair=FILE call `hookcheck_repair` of the C library, and close that again
//   init        MPI_Init
//   WAY         one of `ways`
#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "messages.hpp"

namespace {

constexpr int size = messages::smallest;
constexpr std::size_t page = 4096;

int (*unmap)(void*, std::size_t) = munmap;

[[noreturn]] void fail(const char* why) {
  std::fprintf(stderr, "ways: %s\n", why);
  _exit(2);
}

void* map(void* where, int flags) {
  return mmap(where, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

void* attach(void* where) {
  const int segment = shmget(IPC_PRIVATE, size, 0600);
  void* begin = shmat(segment, where, 0);
  shmctl(segment, IPC_RMID, nullptr);
  return begin;
}

void* mapping() { return map(nullptr, 0); }
void* map_again(void* old) { return map(old, MAP_FIXED_NOREPLACE); }

void* mapped_block() {
  mallopt(M_MMAP_THRESHOLD, size / 2);
  return std::malloc(size);
}

/// A block at the top of the heap, over gaps that take what MPI allocates while it is in use.
void* top_block() {
  mallopt(M_MMAP_THRESHOLD, 64 * size);
  void* gaps[16];
  for (void*& gap : gaps) gap = std::malloc(size / 2);
  for (std::size_t index = 0; index < 16; index += 2) std::free(gaps[index]);
  return std::malloc(size);
}

void* trim_and_allocate(void* block) {
  std::free(block);
  malloc_trim(0);
  return std::malloc(size);
}

void* free_and_allocate(void* block) {
  std::free(block);
  // tcmalloc keeps its pages until it is asked for them.
  if (void* release = dlsym(RTLD_DEFAULT, "MallocExtension_ReleaseFreeMemory")) {
    reinterpret_cast<void (*)()>(release)();
  }
  return std::malloc(size);
}

/// The break moves with no call to MPI in between, since glibc's heap may grow there.
void* lower_and_raise_break(void* old) {
  char* end = static_cast<char*>(old) + size;
  if (sbrk(0) != end) return nullptr;
  sbrk(-size);
  return sbrk(size);
}

struct way {
  const char* name;
  void* (*get)();
  void* (*renew)(void* old);
};

const way ways[] = {
    {"munmap", mapping, [](void* old) { return unmap(old, size), map_again(old); }},
    {"madvise", mapping, [](void* old) { return madvise(old, size, MADV_DONTNEED), old; }},
    {"mremap", mapping,
     [](void* old) { return mremap(mremap(old, size, page, 0), page, size, 0); }},
    {"mmap", mapping, [](void* old) { return map(old, MAP_FIXED); }},
    {"shmdt", [] { return attach(nullptr); }, [](void* old) { return shmdt(old), attach(old); }},
    {"free", mapped_block, free_and_allocate},
    {"trim", top_block, trim_and_allocate},
    {"sbrk", [] { return sbrk(size); }, lower_and_raise_break},
    // No hook sees these two.
    {"syscall", mapping, [](void* old) { return syscall(SYS_munmap, old, size), map_again(old); }},
    {"onto", mapping,
     [](void* old) { return mremap(mapping(), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, old); }},
};

/// The second buffer is kept, so that no way meets another's stale registration.
bool goes_wrong(const way& tried) {
  const bool sends = messages::rank() == 0;
  void* buffer = sends ? tried.get() : nullptr;
  if (messages::arrives_wrong(buffer, size, 'a')) fail("a first message was wrong");
  if (sends) buffer = tried.renew(buffer);
  if (sends && (buffer == nullptr || buffer == MAP_FAILED)) {
    std::fprintf(stderr, "ways: %s could not be taken\n", tried.name);
    buffer = mapping();
  }
  return messages::arrives_wrong(buffer, size, 'b');
}

void* open_library(const char* name, int flags) {
  void* library = dlopen(name, RTLD_NOW | flags);
  if (library == nullptr) fail(dlerror());
  return library;
}

const way& way_named(const char* name) {
  for (const way& each : ways) {
    if (std::strcmp(each.name, name) == 0) return each;
  }
  fail("no such step");
}

}  // namespace

int main(int argc, char** argv) {
  void* library = nullptr;
  char wrong[256] = "wrong:";
  for (int index = 1; index < argc; ++index) {
    const char* step = argv[index];
    if (std::strncmp(step, "open=", 5) == 0) {
      library = open_library(step + 5, 0);
    } else if (std::strncmp(step, "call=", 5) == 0) {
      auto* function = reinterpret_cast<int (*)()>(dlsym(library, step + 5));
      if (function == nullptr || function() != 0) fail(step);
    } else if (std::strncmp(step, "deep=", 5) == 0) {
      void* function = dlsym(open_library(step + 5, RTLD_DEEPBIND), "unmap_in_plugin");
      unmap = reinterpret_cast<decltype(unmap)>(function);
    } else if (std::strncmp(step, "repair=", 7) == 0) {
      library = open_library(step + 7, 0);
      reinterpret_cast<void* (*)()>(dlsym(library, "hookcheck_repair"))();
      dlclose(library);
    } else if (std::strcmp(step, "init") == 0) {
      MPI_Init(nullptr, nullptr);
    } else if (goes_wrong(way_named(step))) {
      const std::size_t used = std::strlen(wrong);
      std::snprintf(wrong + used, sizeof wrong - used, " %s", step);
    }
  }
  if (messages::rank() == messages::receiver()) std::puts(wrong);
  std::fflush(stdout);
  MPI_Finalize();
}
