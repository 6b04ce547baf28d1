// Tells Valgrind's Memcheck and AddressSanitizer what a program does with its own memory, and tells
// the guard of its pools. Every function is empty if HOOKCHECK_NO_ANNOTATIONS is defined.
#pragma once

#include <cstddef>
#include <cstdint>

#include "detail/sys/pool_listener.hpp"
#ifndef HOOKCHECK_DETAIL_COMPILED
#include "detail/sys/find_pool_listener.hpp"
#endif

#if !defined(HOOKCHECK_NO_ANNOTATIONS) && !defined(__CUDA_ARCH__)
#if !defined(NVALGRIND) && __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#ifndef NVALGRIND  // which that header defines on a CPU that Valgrind does not know
#define HOOKCHECK_DETAIL_TELL_MEMCHECK 1
#endif
#endif
#if defined(HOOKCHECK_DETAIL_ASAN) && __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#define HOOKCHECK_DETAIL_TELL_ASAN 1
#endif
#endif

#ifdef HOOKCHECK_DETAIL_TELL_MEMCHECK
#define HOOKCHECK_DETAIL_MEMCHECK(request) request
#else
#define HOOKCHECK_DETAIL_MEMCHECK(request) static_cast<void>(0)
#endif
#ifdef HOOKCHECK_DETAIL_TELL_ASAN
#define HOOKCHECK_DETAIL_SANITIZER(call) call
#else
#define HOOKCHECK_DETAIL_SANITIZER(call) static_cast<void>(0)
#endif

HOOKCHECK_DETAIL_BEGIN

inline pool_link own_pool_link;

/// A guard that has not started yet is looked for again at the next pool.
[[gnu::noinline]] inline void tell_guard_here(pool_event event, const void* pool,
                                              std::uintptr_t part, std::size_t size) noexcept {
  pool_link& link = own_pool_link;
  if (__atomic_load_n(&link.listener, __ATOMIC_ACQUIRE) == nullptr &&
      (event == pool_event::created || !__atomic_load_n(&link.has_looked, __ATOMIC_ACQUIRE)))
    library::find_pool_listener(link);
  if (pool_listener* listener = __atomic_load_n(&link.listener, __ATOMIC_ACQUIRE)) {
    listener(event, reinterpret_cast<std::uintptr_t>(pool), part, size,
             reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)));
  }
}

/// MemorySanitizer takes the loader's data for uninitialised, and allows no guard.
[[gnu::always_inline]] inline void tell_guard([[maybe_unused]] pool_event event,
                                              [[maybe_unused]] const void* pool,
                                              [[maybe_unused]] std::uintptr_t part,
                                              [[maybe_unused]] std::size_t size) noexcept {
#if !defined(HOOKCHECK_NO_ANNOTATIONS) && !defined(__CUDA_ARCH__) && !defined(HOOKCHECK_DETAIL_MSAN)
  if (__atomic_load_n(&own_pool_link.has_no_guard, __ATOMIC_RELAXED)) return;
  tell_guard_here(event, pool, part, size);
  __asm__ volatile("");  // a jump in place of that call would have no site
#endif
}

HOOKCHECK_DETAIL_END

// Always inlined: source files that are compiled with different settings share no copy, and
// Memcheck's stacks begin in the caller.
#pragma GCC visibility push(hidden)
HOOKCHECK_DETAIL_RELEASE_BEGIN
namespace annotate {

/// The bytes hold values that the tools did not see arrive, as after an RDMA or device write.
[[gnu::always_inline]] inline void mark_defined([[maybe_unused]] const void* bytes,
                                                [[maybe_unused]] std::size_t size) noexcept {
  HOOKCHECK_DETAIL_MEMCHECK(VALGRIND_MAKE_MEM_DEFINED(bytes, size));
  HOOKCHECK_DETAIL_SANITIZER(__asan_unpoison_memory_region(bytes, size));
}

/// The bytes may be written, and mean nothing until they are.
[[gnu::always_inline]] inline void mark_undefined([[maybe_unused]] const void* bytes,
                                                  [[maybe_unused]] std::size_t size) noexcept {
  HOOKCHECK_DETAIL_MEMCHECK(VALGRIND_MAKE_MEM_UNDEFINED(bytes, size));
  HOOKCHECK_DETAIL_SANITIZER(__asan_unpoison_memory_region(bytes, size));
}

/// Any use of the bytes is an error. Mark them again before they go back to the stack or `munmap`.
[[gnu::always_inline]] inline void mark_inaccessible([[maybe_unused]] const void* bytes,
                                                     [[maybe_unused]] std::size_t size) noexcept {
  HOOKCHECK_DETAIL_MEMCHECK(VALGRIND_MAKE_MEM_NOACCESS(bytes, size));
  HOOKCHECK_DETAIL_SANITIZER(__asan_poison_memory_region(bytes, size));
}

/// Blocks will be cut from the `size` bytes at `pool`, which are inaccessible until then. If
/// every block has `gap` unused bytes on both sides, Memcheck says which block was overrun,
/// and the guard puts canaries there.
[[gnu::always_inline]] inline void pool_created(const void* pool, std::size_t size,
                                                std::size_t gap = 0) noexcept {
  HOOKCHECK_DETAIL_MEMCHECK(VALGRIND_CREATE_MEMPOOL(pool, gap, 0));
  mark_inaccessible(pool, size);
  detail::tell_guard(detail::pool_event::created, pool, gap, size);
}

/// `block` has been handed out, and its contents are undefined.
[[gnu::always_inline]] inline void pool_allocated(const void* pool, const void* block,
                                                  std::size_t size) noexcept {
  HOOKCHECK_DETAIL_MEMCHECK(VALGRIND_MEMPOOL_ALLOC(pool, block, size));
  HOOKCHECK_DETAIL_SANITIZER(__asan_unpoison_memory_region(block, size));
  detail::tell_guard(detail::pool_event::allocated, pool, reinterpret_cast<std::uintptr_t>(block),
                     size);
}

/// `block` has come back, and is inaccessible.
[[gnu::always_inline]] inline void pool_freed(const void* pool, const void* block,
                                              std::size_t size) noexcept {
  detail::tell_guard(detail::pool_event::freed, pool, reinterpret_cast<std::uintptr_t>(block),
                     size);
  HOOKCHECK_DETAIL_MEMCHECK(VALGRIND_MEMPOOL_FREE(pool, block));
  HOOKCHECK_DETAIL_SANITIZER(__asan_poison_memory_region(block, size));
}

/// Forgets the pool and its blocks. The bytes are ordinary, undefined memory again.
[[gnu::always_inline]] inline void pool_destroyed(const void* pool, std::size_t size) noexcept {
  detail::tell_guard(detail::pool_event::destroyed, pool, 0, size);
  HOOKCHECK_DETAIL_MEMCHECK(VALGRIND_DESTROY_MEMPOOL(pool));
  mark_undefined(pool, size);
}

}  // namespace annotate
HOOKCHECK_DETAIL_RELEASE_END
#pragma GCC visibility pop
