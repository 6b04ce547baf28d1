// What all copies of the guard in one process share. It lies in mappings of its own, is valid while
// all zeros, and is never torn down.
#pragma once

#include <pthread.h>

#include "../layers/guard_depth.hpp"
#include "../sys/handler_chain.hpp"
#include "../sys/shared_state.hpp"
#include "blocks/shadow_map.hpp"
#include "types.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// The allocator that the guard draws on.
struct heap_calls {
  void* (*malloc)(std::size_t);
  void* (*calloc)(std::size_t, std::size_t);
  void (*free)(void*);
  int (*posix_memalign)(void**, std::size_t, std::size_t);
};

/// Up to this size, a block with the least alignment takes the fast path at depth `on`.
inline constexpr std::size_t small_size = 4096;
inline constexpr std::size_t small_limit = 64;
// Both rings have slots to spare for what a hook frees while blocks are leaving.
inline constexpr std::size_t small_slots = 128;
inline constexpr std::size_t large_slots = 512;

struct small_entry {
  address user;
  std::size_t size;
  shadow_byte* shadow;
  address freed_at;
};

/// For any block that the fast path does not take.
struct large_entry {
  block it;
  address freed_at;
};

struct process_state;

/// One thread's quarantine and counts. Its owner adds small blocks without a lock; all other
/// changes to the quarantine hold `lock`. The record of a thread that has ended is used again.
struct thread_record {
  process_state* process;
  std::size_t small_added;
  std::size_t small_removed;
  long blocks;
  long pending_bytes;  ///< not yet added to the process's count
  long pending_peak;
  spin_lock lock;
  bool is_in_allocator;  ///< the owner is in a call that may run hooks
  std::size_t large_added;
  std::size_t large_removed;
  std::size_t large_bytes;
  thread_record* next;
  long thread;
  pthread_t handle;
  small_entry small[small_slots];
  large_entry large[large_slots];
};

struct page_budget {
  std::size_t most_blocks;
  std::size_t most_bytes;
  std::size_t blocks;
  std::size_t bytes;
  bool has_warned;
};

struct memcheck_pool {
  spin_lock lock;
  address unused[18];  ///< a list for each power of two
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): keeps writes off the lines all read
struct process_state {
  static constexpr note_type note = note_type::guard;
  static constexpr std::uint32_t version = 0;

  heap_calls underlying;
  depth level;
  bool under_memcheck;
  bool uses_pages;
  bool over_glibc;
  const void* interposer;  ///< the copy of guard_malloc.hpp that serves the process, if any
  void (*watch_faults)(process_state&);
  guard::violation_handler handler;
  long process;
  shadow_map shadow;

  alignas(64) spin_lock lock;  ///< for the list of threads; taken before any record's
  thread_record* threads;
  thread_record* next_to_probe;
  long live_blocks;
  long live_bytes;
  long peak_bytes;
  std::size_t largest_size;
  std::size_t widest_alignment;  ///< of those asked for at depth `off`
  page_budget pages;
  memcheck_pool pool;
  handler_chain faults;
  bool has_aborted;
  guard::violation_kind aborted_for;
  state_stamp stamp;
};

/// This object's pointer to the state. Other objects find it through the note in startup.hpp.
[[gnu::used]] inline process_state* anchor __asm__("hookcheck_guard_anchor") = nullptr;

/// What one object remembers about one thread.
struct thread_slot {
  thread_record* fast;  ///< null unless small blocks may take the fast path
  thread_record* record;
};

HOOKCHECK_DETAIL_GUARD_END
