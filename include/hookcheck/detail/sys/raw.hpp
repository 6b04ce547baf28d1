// System calls that bypass libc's wrappers, any of which may be hooked or dangling.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "namespace.hpp"

HOOKCHECK_DETAIL_BEGIN

/// An address in this process that may not be safe to touch.
using address = std::uintptr_t;

template <class T>
[[gnu::always_inline]] inline T* pointer_at(address where) {
  return reinterpret_cast<T*>(where);
}

template <class T>
[[gnu::always_inline]] inline address address_of(T* pointer) {
  return reinterpret_cast<address>(pointer);
}

template <class T>
[[gnu::always_inline]] inline T load(const T& shared) {
  return __atomic_load_n(&shared, __ATOMIC_ACQUIRE);
}

template <class T>
[[gnu::always_inline]] inline void store(T& shared, T value) {
  __atomic_store_n(&shared, value, __ATOMIC_RELEASE);
}

template <class T>
void raise_to(T& shared, T value) {
  T seen = load(shared);
  while (seen < value && !__atomic_compare_exchange_n(&shared, &seen, value, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED)) {
  }
}

/// Reads a pointer-sized cell that another thread may be writing.
inline address load_word(address cell) {
  return __atomic_load_n(pointer_at<const address>(cell), __ATOMIC_RELAXED);
}

/// Has the CPU fetch these bytes while it does other work. It cannot fault.
inline void prefetch(address begin, std::size_t size) {
  for (address at = begin & ~address{63}; at < begin + size; at += 64)
    __builtin_prefetch(pointer_at<const void>(at));
}

/// The base of a class that cannot be copied.
struct pinned {
  pinned() = default;
  pinned(const pinned&) = delete;
  pinned& operator=(const pinned&) = delete;
};

/// Puts the host's `errno` back at the end of a scope.
class errno_keeper : pinned {
 public:
  ~errno_keeper() { errno = saved_; }

 private:
  int saved_ = errno;
};

inline std::size_t page_size() { return static_cast<std::size_t>(::getpagesize()); }

/// A race detector does not see raw mappings come and go, and would take two threads that are
/// given the same pages in turn for a race. This tells it the order.
inline void order_raw_mappings() {
  static int turn;
  __atomic_fetch_add(&turn, 0, __ATOMIC_ACQ_REL);
}

/// Zeroed pages, or null. They are private unless the flags have `MAP_SHARED`.
inline void* map_pages(std::size_t size, int extra_flags = 0, void* hint = nullptr) {
#ifdef SYS_mmap2
  constexpr long call = SYS_mmap2;
#else
  constexpr long call = SYS_mmap;
#endif
  const long flags =
      ((extra_flags & MAP_SHARED) != 0 ? 0 : MAP_PRIVATE) | MAP_ANONYMOUS | extra_flags;
  const long pages = ::syscall(call, hint, size, long{PROT_READ | PROT_WRITE}, flags, -1L, 0L);
  order_raw_mappings();
  return pages == -1 ? nullptr : pointer_at<void>(static_cast<address>(pages));
}

inline void unmap_pages(void* pages, std::size_t size) {
  order_raw_mappings();
  ::syscall(SYS_munmap, pages, size);
}

/// Zeroed pages between two that cannot be touched, or null. An overrun of a block that happens to
/// lie beside them stops there.
inline void* map_fenced(std::size_t size) {
  const std::size_t page = page_size();
  const std::size_t inner = (size + page - 1) / page * page;
  auto* pages = static_cast<char*>(map_pages(inner + 2 * page, MAP_NORESERVE));
  if (pages == nullptr) return nullptr;
  for (const char* fence : {pages, pages + page + inner})
    ::syscall(SYS_mprotect, fence, page, long{PROT_NONE});
  return pages + page;
}

inline void unmap_fenced(void* pages, std::size_t size) {
  unmap_pages(static_cast<char*>(pages) - page_size(), size + 2 * page_size());
}

/// What `slot` points to. If that is nothing yet, one of the threads that ask maps it. Null if
/// memory is exhausted.
template <class T>
T* map_once(T*& slot, std::size_t size) {
  T* present = load(slot);
  if (present != nullptr) return present;
  auto* added = static_cast<T*>(map_fenced(size));
  if (added == nullptr || __atomic_compare_exchange_n(&slot, &present, added, false,
                                                      __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
    return added;
  }
  unmap_fenced(added, size);
  return present;
}

/// `size` bytes above a page that cannot be touched, or null.
inline char* map_stack(std::size_t size) {
  auto* pages = static_cast<char*>(map_pages(page_size() + size, MAP_NORESERVE));
  if (pages == nullptr) return nullptr;
  ::syscall(SYS_mprotect, pages, page_size(), long{PROT_NONE});
  return pages + page_size();
}

/// The length of what it has put into `target`, without a zero; 0 on failure.
inline std::size_t read_link(const char* path, char* target, std::size_t room) {
  const long size = ::syscall(SYS_readlinkat, long{AT_FDCWD}, path, target, room);
  return size < 0 ? 0 : static_cast<std::size_t>(size);
}

/// An open file. Opening never waits, not even for the other end of a FIFO.
class file : pinned {
 public:
  explicit file(const char* path, int flags = O_RDONLY)
      : descriptor_(
            static_cast<int>(::syscall(SYS_openat, long{AT_FDCWD}, path,
                                       long{flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK}, 0666L))) {}
  ~file() {
    if (is_open()) ::syscall(SYS_close, long{descriptor_});
  }

  bool is_open() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }

  /// The number of bytes read: 0 at the end, -1 on failure.
  long read(void* into, std::size_t size) const {
    long got = -1;
    do {
      got = ::syscall(SYS_read, long{descriptor_}, into, size);
    } while (got < 0 && errno == EINTR);
    return got;
  }

  bool read_at(address offset, void* into, std::size_t size) const {
    return ::syscall(SYS_lseek, long{descriptor_}, offset, long{SEEK_SET}) != -1 &&
           read(into, size) == static_cast<long>(size);
  }

 private:
  int descriptor_;
};

HOOKCHECK_DETAIL_END
