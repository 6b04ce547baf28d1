// Keeping the set of loaded objects still while it is inspected.
#pragma once

#include <link.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>

#include "elf.hpp"
#include "raw.hpp"

HOOKCHECK_DETAIL_BEGIN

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
class loader_pause {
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
  loader_pause(const loader_pause&) = delete;
  loader_pause& operator=(const loader_pause&) = delete;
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

HOOKCHECK_DETAIL_END
