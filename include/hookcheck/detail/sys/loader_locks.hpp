// The loader's locks, taken with a time limit, which no public call offers.
#pragma once

#include <pthread.h>
#include <time.h>

#include "elf.hpp"
#include "form.hpp"
#include "readable.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

#ifdef HOOKCHECK_DETAIL_MSAN
inline constexpr bool under_memory_sanitizer = true;
#else
inline constexpr bool under_memory_sanitizer = false;
#endif

inline bool is_recursive_mutex(const pthread_mutex_t& candidate) {
  const auto& fields = candidate.__data;
  return load(fields.__kind) == PTHREAD_MUTEX_RECURSIVE && load(fields.__nusers) <= 1 &&
         static_cast<unsigned>(load(fields.__lock)) <= 2;
}

/// In glibc's `_rtld_global`, `_dl_load_lock` and `_dl_load_write_lock` are the first recursive
/// mutexes that lie side by side. No offset is assumed.
inline int find_loader_locks(dl_phdr_info* info, std::size_t /*size*/, void* found) {
  const elf_image image = read_image(*info);
  const elf_symbol* state = find_symbol(image, "_rtld_global");
  if (state == nullptr) return 0;
  for (std::size_t at = 0; at + 2 * sizeof(pthread_mutex_t) <= state->st_size;
       at += alignof(pthread_mutex_t)) {
    auto* pair = pointer_at<pthread_mutex_t>(image.bias + state->st_value + at);
    if (!is_recursive_mutex(pair[0]) || !is_recursive_mutex(pair[1])) continue;
    store(*static_cast<pthread_mutex_t**>(found), pair);
    break;
  }
  return 1;
}

/// The two locks, or null. Only a loader that the kernel does not point to is sought in the list of
/// objects, which takes one of them.
[[gnu::noinline]] inline pthread_mutex_t* loader_locks() {
  static pthread_mutex_t* locks = nullptr;
  if (under_memory_sanitizer || load(locks) != nullptr) return load(locks);
  const errno_keeper keeper;
  dl_phdr_info loader{};
  loader.dlpi_addr = auxiliary_value(AT_BASE);
  const auto* header = pointer_at<const ElfW(Ehdr)>(loader.dlpi_addr);
  if (header != nullptr && can_read_byte(loader.dlpi_addr) &&
      std::memcmp(header, ELFMAG, SELFMAG) == 0) {
    loader.dlpi_phdr = pointer_at<const elf_segment>(loader.dlpi_addr + header->e_phoff);
    loader.dlpi_phnum = header->e_phnum;
    find_loader_locks(&loader, 0, &locks);
  } else {
    ::dl_iterate_phdr(find_loader_locks, &locks);
  }
  return load(locks);
}

class loader_lock : pinned {
 public:
  ~loader_lock() { resume(); }

  bool holds() const { return lock_ != nullptr; }
  bool timed_out() const { return timed_out_; }

  /// Whether this thread had the lock already, and so is in the middle of the loader's work.
  bool is_nested() const { return holds() && lock_->__data.__count > 1; }

  void resume() {
    if (lock_ != nullptr) ::pthread_mutex_unlock(lock_);
    lock_ = nullptr;
  }

 protected:
  [[gnu::noinline]] loader_lock(std::size_t index, long milliseconds) : lock_(loader_locks()) {
    if (lock_ == nullptr || ::pthread_mutex_trylock(lock_ += index) == 0) return;
    constexpr long second = 1000000000;
    timespec limit{};
    ::syscall(SYS_clock_gettime, long{CLOCK_REALTIME}, &limit);
    limit.tv_nsec += milliseconds * (second / 1000);
    limit.tv_sec += limit.tv_nsec / second;
    limit.tv_nsec %= second;
    timed_out_ = ::pthread_mutex_timedlock(lock_, &limit) != 0;
    if (timed_out_) lock_ = nullptr;
  }

 private:
  pthread_mutex_t* lock_;
  bool timed_out_ = false;
};

/// Holds the lock that `dlopen` and `dlclose` hold from start to end, as a library's constructor
/// does. While it is held every object is whole, and stays so. Waiting without a limit would hang
/// behind a constructor that waits for us.
struct loader_pause : loader_lock {
  loader_pause() : loader_lock(0, 100) {}
};

/// Holds the lock of `dl_iterate_phdr`. Unless it has timed out, no walk over the objects waits,
/// and none is mapped or unmapped. Keep it short: a child that another thread forks meanwhile finds
/// it locked for ever.
struct object_list_lock : loader_lock {
  object_list_lock() : loader_lock(1, 500) {}
};

HOOKCHECK_DETAIL_COLD_END
