// The set of loaded objects: walking it, and keeping it still while it is inspected.
#pragma once

#include <dlfcn.h>
#include <pthread.h>
#include <time.h>

#include "elf.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

#if defined(__has_feature)
#if __has_feature(memory_sanitizer)
#define HOOKCHECK_DETAIL_MSAN
#endif
#endif
#ifdef HOOKCHECK_DETAIL_MSAN
inline constexpr bool under_memory_sanitizer = true;
#else
inline constexpr bool under_memory_sanitizer = false;
#endif

/// Calls `visit(info, image)` for each loaded object, in load order, until it returns true.
template <class Visit>
bool any_loaded_object(Visit visit) {
  const auto step = [](dl_phdr_info* info, std::size_t /*size*/, void* context) {
    return (*static_cast<Visit*>(context))(*info, read_image(*info)) ? 1 : 0;
  };
  return ::dl_iterate_phdr(step, &visit) != 0;
}

/// The first definition of `name` behind the object that holds this code, or 0. `dlsym(RTLD_NEXT)`
/// allocates, and misses `libc_malloc_debug` and whatever was opened with `RTLD_LOCAL`.
inline address next_definition(const char* name) {
  static const char own_object = 0;
  address found = 0;
  bool is_behind = false;
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    if (is_behind) found = find_address(image, name);
    is_behind = is_behind || segment_at(image, address_of(&own_object)) != nullptr;
    return found != 0;
  });
  return found;
}

/// Keeps the object that holds `within` from ever being unloaded. `dlopen` is not imported, or a
/// program would need `-ldl` on an old glibc.
[[gnu::noinline, gnu::cold]] inline bool keep_loaded(address within) {
  const char* path = nullptr;
  address open = 0;
  any_loaded_object([&](const dl_phdr_info& info, const elf_image& image) {
    if (segment_at(image, within) != nullptr) path = info.dlpi_name;
    if (open == 0 && (starts_with(soname(image), "libc.") || starts_with(soname(image), "libdl.")))
      open = find_address(image, "dlopen");
    return false;
  });
  if (path == nullptr || path[0] == 0) return true;
  const int flags = RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE;
  return open != 0 && pointer_at<void*(const char*, int)>(open)(path, flags) != nullptr;
}

/// Calls `work()` while no object can be mapped or unmapped. Another thread may still be in the
/// middle of relocating, constructing or destroying one.
template <class Work>
void with_objects_mapped(Work work) {
  ::dl_iterate_phdr(
      [](dl_phdr_info*, std::size_t, void* context) {
        (*static_cast<Work*>(context))();
        return 1;
      },
      &work);
}

/// Holds the lock that `dlopen` and `dlclose` hold from start to end, as a library's constructor
/// does. While it is held every object is whole, and stays so. No public call can take that lock
/// with a time limit, and waiting without one would hang behind a constructor that waits for us.
class loader_pause : pinned {
 public:
  loader_pause() {
    if (!under_memory_sanitizer) ::dl_iterate_phdr(find_lock, &lock_);
    if (lock_ == nullptr || ::pthread_mutex_trylock(lock_) == 0) return;
    constexpr long second = 1000000000;
    timespec limit{};
    ::syscall(SYS_clock_gettime, long{CLOCK_REALTIME}, &limit);
    limit.tv_nsec += second / 10;
    limit.tv_sec += limit.tv_nsec / second;
    limit.tv_nsec %= second;
    if (::pthread_mutex_timedlock(lock_, &limit) != 0) lock_ = nullptr;
  }
  ~loader_pause() { resume(); }

  bool holds() const { return lock_ != nullptr; }

  void resume() {
    if (lock_ != nullptr) ::pthread_mutex_unlock(lock_);
    lock_ = nullptr;
  }

 private:
  // In glibc's `_rtld_global`, `_dl_load_lock` comes just before `_dl_load_write_lock`, which this
  // thread holds during the callback. No offset is assumed: the pair is known by its contents.
  static int find_lock(dl_phdr_info* info, std::size_t /*size*/, void* found) {
    const elf_image image = read_image(*info);
    const elf_symbol* state = find_symbol(image, "_rtld_global");
    if (state == nullptr) return 0;
    const long self = ::syscall(SYS_gettid);
    constexpr std::size_t size = sizeof(pthread_mutex_t);
    pthread_mutex_t* last = nullptr;
    for (std::size_t at = 0; at + 2 * size <= state->st_size; at += alignof(pthread_mutex_t)) {
      auto* pair = pointer_at<pthread_mutex_t>(image.bias + state->st_value + at);
      if (field(pair[1].__data.__owner) == self && field(pair[1].__data.__lock) != 0 &&
          field(pair[1].__data.__kind) == PTHREAD_MUTEX_RECURSIVE &&
          field(pair[0].__data.__kind) == PTHREAD_MUTEX_RECURSIVE) {
        last = pair;
        break;
      }
    }
    *static_cast<pthread_mutex_t**>(found) = last;
    return 1;
  }

  static int field(const int& shared) { return __atomic_load_n(&shared, __ATOMIC_RELAXED); }

  pthread_mutex_t* lock_ = nullptr;
};

/// Whether `dlmopen` or an auditor has objects that `dl_iterate_phdr` does not show. glibc tells
/// debuggers from 2.35 on, by chaining one record for each namespace.
inline bool has_other_namespaces(const elf_image& program) {
  struct chained {
    r_debug base;
    const chained* next;
  };
  const auto* first = pointer_at<const chained>(tag_value(program, DT_DEBUG));
  if (first == nullptr || first->base.r_version < 2) return false;
  for (const chained* other = first->next; other != nullptr; other = other->next) {
    if (other->base.r_map != nullptr) return true;
  }
  return false;
}

HOOKCHECK_DETAIL_COLD_END
