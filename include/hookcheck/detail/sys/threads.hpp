// Threads, as an allocator may know them: with no thread-specific key and no heap.
#pragma once

#include <pthread.h>
#include <time.h>

#include "raw.hpp"

HOOKCHECK_DETAIL_BEGIN

inline long process_id() { return ::syscall(SYS_getpid); }
inline long thread_id() { return ::syscall(SYS_gettid); }

inline bool is_main_thread() { return thread_id() == process_id(); }

// Where the main thread's stack began; the loader defines it.
[[gnu::weak, gnu::visibility("default")]] extern void* stack_end __asm__("__libc_stack_end");

/// An address above all frames of this thread: glibc keeps a thread's descriptor above its stack.
inline address top_of_stack() {
  return is_main_thread() && &stack_end != nullptr ? address_of(stack_end)
                                                   : static_cast<address>(::pthread_self());
}

/// Signal 0 is never delivered: the kernel only looks for the thread.
inline bool has_ended(long process, long thread) {
  const errno_keeper keeper;
  return ::syscall(SYS_tgkill, process, thread, 0L) != 0 && errno == ESRCH;
}

/// While it lives, `pthread_cancel` does not end this thread.
class cancellation_pause : pinned {
 public:
  cancellation_pause() { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  ~cancellation_pause() { ::pthread_setcancelstate(before_, &before_); }

 private:
  int before_ = PTHREAD_CANCEL_ENABLE;
};

inline long microseconds_now() {
  timespec now{};
  ::syscall(SYS_clock_gettime, long{CLOCK_MONOTONIC}, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

inline long milliseconds_now() { return microseconds_now() / 1000; }

inline long thread_microseconds() {
  timespec used{};
  ::syscall(SYS_clock_gettime, long{CLOCK_THREAD_CPUTIME_ID}, &used);
  return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

inline void sleep_for(long nanoseconds) {
  const timespec pause{0, nanoseconds};
  ::syscall(SYS_nanosleep, &pause, nullptr);
}

/// Lets the holder of a lock run. From the hundredth `attempt` on, it sleeps for 0.1 ms.
inline void wait_a_little(unsigned attempt) {
  const errno_keeper keeper;
  if (attempt >= 100) return sleep_for(100000);
  ::syscall(SYS_sched_yield);
}

/// Open while all zeros. Unlike a mutex, it may be opened by a thread that did not close it, which
/// the child of a `fork` has to do.
class spin_lock {
 public:
  bool try_lock() { return __atomic_exchange_n(&closed_, 1, __ATOMIC_ACQUIRE) == 0; }
  /// The same, but `is_held_by_me` then knows the holder.
  bool try_lock_as_me() {
    int open = 0;
    return __atomic_compare_exchange_n(&closed_, &open, me(), false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
  }
  bool is_held_by_me() const { return load(closed_) == me(); }
  void unlock() { __atomic_store_n(&closed_, 0, __ATOMIC_RELEASE); }

 private:
  static int me() {
    return static_cast<int>(static_cast<address>(::pthread_self()) >> 12 << 2 | 2);
  }

  int closed_;
};

HOOKCHECK_DETAIL_END
