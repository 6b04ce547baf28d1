// What all copies of the guard in one process share. It lies in mappings of its own, is valid while
// all zeros, and is never torn down.
#pragma once

#include <pthread.h>

#include "../incident/delivery.hpp"
#include "../model/violations/known.hpp"
#include "../stack/cache.hpp"
#include "../sys/dispatcher.hpp"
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

struct small_entry {
  address user;
  shadow_byte* shadow;
  address freed_at;
  std::uint32_t size;
  std::uint32_t bin;
};

/// Small blocks in quarantine. The owner adds them without a lock.
struct small_ring {
  static constexpr std::size_t limit = 64;
  static constexpr std::size_t slots = 128;  // some to spare for what a hook frees meanwhile
  std::size_t added;
  std::size_t removed;
  small_entry entries[slots];
};

/// For any block that the fast path does not take.
struct large_entry {
  block it;
  address freed_at;
  stack_id freed_stack;
};

/// What is wrong with a block, as the guard notes it under its locks.
struct evidence {
  violation_kind kind = violation_kind::invalid_free;
  block it = {};
  std::ptrdiff_t offset = 0;
  damaged_bytes damage = {};
  address freed_at = 0;
  stack_id freed_stack = 0;
  checkpoint when = checkpoint::release;
  access_kind access = access_kind::write;
  int signal = 0;
  address found_at = 0;
  release_call claimed = {heap_api::wrapper};
};

struct large_ring {
  static constexpr std::size_t slots = 512;
  std::size_t added;
  std::size_t removed;
  std::size_t weight;
  large_entry entries[slots];
};

struct cached_block {
  address user;
  shadow_byte* shadow;
};

/// Small blocks that have left the quarantine, and wait for the next request of their size. The
/// owner takes them without a lock. There is a bin for each step of 16 bytes, in each layout.
struct block_cache {
  static constexpr std::size_t sizes = small_limit / 16 + 1;
  static constexpr std::size_t depth = 64;
  static constexpr unsigned char depths[] = {64, 40, 28, 24, 12, 12, 12, 12};

  /// How many a bin keeps: the smaller the blocks, the more.
  static constexpr std::size_t depth_for(std::size_t size) { return depths[size / 128]; }

  unsigned char counts[2 * sizes];
  cached_block bins[2 * sizes][depth];
};

struct watchpoint {
  int descriptor;
  int rank;
  std::size_t serial;
  address user;  ///< 0 while it is free
};

struct process_state;

/// One thread's quarantine and counts. All changes to the quarantine and the cache hold `lock`,
/// except those named there. The record of a thread that has ended is used again.
struct thread_record {
  process_state* process;
  thread_record* next;
  long thread;
  pthread_t handle;
  long blocks;
  long pending_bytes;  ///< not yet added to the process's count
  long pending_peak;
  spin_lock lock;
  const void* stopped_by;  ///< the `stop_the_world` that has taken `lock`
  bool is_in_allocator;    ///< the owner is in a call that may run hooks
  bool is_taking_cached;
  bool is_unwinding;
  bool has_ended;
  std::size_t fast_limit;  ///< the fast path makes blocks below this size
  address watched_site;    ///< within its page
  std::size_t slow_releases;
  std::size_t weight_since_census;
  address stack_top;
  long watchpoint_owner;  ///< the thread that has opened `own_watchpoint`, or 0
  watchpoint own_watchpoint;
  recent_leaves leaves;
  small_ring small;
  block_cache cache;
  std::uint16_t ordinals[4096];
  large_ring large;
  large_ring watched;
  stack_cache stacks;
};

struct page_budget {
  std::size_t most_blocks;
  std::size_t most_bytes;
  std::size_t blocks;
  std::size_t bytes;
  bool has_warned;
  bool has_named_ignored_signal;
};

struct memcheck_pool {
  spin_lock lock;
  address unused[18];  ///< a list for each power of two
};

struct watch_state {
  bool is_on;
  bool has_matched;
  bool has_warned;
  watch_id id;
  address known_sites[61];  ///< with the top bit set for the one that `id` means
  std::size_t loose_pages;
  spin_lock lock;  ///< for the watchpoints
  long opened_by;  ///< a process
  int failure;     ///< why there are no watchpoints
  std::size_t armed;
  std::size_t count;
  watchpoint points[3];
};

inline constexpr std::size_t reserve_size = std::size_t{1} << 20;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): keeps writes off the lines all read
struct process_state {
  static constexpr note_type note = note_type::guard;

  heap_calls underlying;
  void* (*realloc)(void*, std::size_t);  ///< of the underlying allocator
  depth level;
  bool under_memcheck;
  bool uses_pages;
  bool over_glibc;
  const void* interposer;  ///< the copy of guard_malloc.hpp that serves the process, if any
  dispatcher* signals;     ///< null unless blocks may get guard pages
  guard::violation_handler handler;
  long process;
  long first_process;
  void* reserve;  ///< address space for when memory has run out
  bool limits_address_space;
  bool has_thread_key;
  pthread_key_t thread_key;
  unsigned open_scopes;
  unsigned last_scope;
  bool keeps_going;
  bool is_swept;
  unsigned ignored;  ///< a bit for each kind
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
  int pages_of_library[64];

  alignas(64) watch_state watch;

  alignas(64) bool cannot_unwind;
  int unwinding;
  int forking;
  stack_store stacks;
  frame_sizes frames;

  spin_lock report_lock;
  destination output;
  function_extent exit_code;
  bool fails_at_end;  ///< a violation was reported within `exit`, which is left to do its work
  bool has_exited;    ///< and that is done
  bool has_aborted;
  std::size_t ignored_damage;
  std::size_t reported_damage;
  bool has_first_damage;
  evidence first_damage;
  std::size_t found[violation_count];
  std::size_t unprinted;  ///< since `reported` was full
  std::size_t distinct;
  std::size_t kept_bytes;        ///< of damaged blocks
  std::uint64_t reported[1024];  ///< a hash of each distinct violation
};

/// This object's pointer to the state. Other objects find it through the note in startup.hpp.
[[gnu::used]] inline process_state* anchor __asm__(HOOKCHECK_DETAIL_ANCHOR("guard")) = nullptr;

/// What one object remembers about one thread.
struct thread_slot {
  thread_record* fast;  ///< null unless small blocks may take the fast path
  thread_record* record;
};

template <class Visit>
void for_each_record(const process_state& state, Visit visit) {
  for (thread_record* each = load(state.threads); each != nullptr; each = each->next) visit(*each);
}

/// Call it when the kernel gives no more, and try again.
[[gnu::noinline, gnu::cold]] inline void spend_reserve(process_state& state) {
  if (void* reserve = __atomic_exchange_n(&state.reserve, nullptr, __ATOMIC_ACQ_REL))
    unmap_pages(reserve, reserve_size);
}

HOOKCHECK_DETAIL_GUARD_END
