// What all copies of the guard in one process share. It lies in mappings of its own, is valid while
// all zeros, and is never torn down.
#pragma once

#include <pthread.h>

#include "../incident/delivery.hpp"
#include "../model/violations/known.hpp"
#include "../stack/cache.hpp"
#include "../sys/dispatcher.hpp"
#include "../sys/own_stack.hpp"
#include "../sys/placement.hpp"
#include "../sys/shared_state.hpp"
#include "blocks/page_map.hpp"
#include "types.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// The allocator that the guard draws on.
struct heap_calls {
  void* (*malloc)(std::size_t) noexcept;
  void* (*calloc)(std::size_t, std::size_t) noexcept;
  void* (*realloc)(void*, std::size_t) noexcept;
  void (*free)(void*) noexcept;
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
  const void* context = nullptr;  ///< of the signal that has stopped the access
  release_call claimed = {heap_api::wrapper};
  call_facts call = {};
  stack_id called_stack = 0;
  bool is_warning = false;
};

enum class loan_status : unsigned char {
  none,
  idle,       ///< a request that is not active has its address
  in_flight,  ///< and that has been reported
};

/// What the guard asks of whoever marks blocks as lent, which is the check of MPI's buffers.
struct borrower_calls {
  loan_status (*take_back)(const block&, release_call, checkpoint, address site);
  bool (*keep_block)(const block&);  ///< for one that is freed in flight
  void (*explain)(evidence&);
  void (*at_fatal_signal)(int);
};

struct free_slot {
  address user;
  record* cell;
};

struct small_entry {
  address user;  ///< 0 while the ring fills
  record* cell;
  address freed_at;
  std::size_t size;
};

/// The quarantine of the fast path. Only the owner changes it, and takes no lock.
struct small_ring {
  static constexpr std::size_t slots = 64;
  std::size_t added;
  small_entry entries[slots];
};

struct large_entry {
  address user;
  stack_id freed_stack;
  std::uint32_t weight;
};

/// The quarantine for all other blocks.
struct large_ring {
  static constexpr std::size_t slots = 512;
  std::size_t added;
  std::size_t removed;
  std::size_t weight;
  large_entry entries[slots];
};

/// Free slots for the fast path, in a bin for each small class. Only the owner touches them.
struct slot_cache {
  static constexpr std::size_t depth = 32;
  unsigned char counts[small_classes];
  free_slot bins[small_classes][depth];
};

/// Arrays that have left the quarantine, and whose pages wait for the thread's next ones.
struct spare_arrays {
  static constexpr std::size_t most = 32;
  std::size_t count;
  std::size_t bytes;
  std::size_t allowance;    ///< what may stay while the thread takes fresh memory
  word unmapped_sizes;      ///< a bit for each power of two of which it has given one up
  stack_id churning_place;  ///< the last that was found to be one
  unsigned answers;
  span* oldest_first[most];
};

struct watchpoint {
  int descriptor;
  int rank;
  std::size_t serial;
  address user;  ///< 0 while it is free
};

struct process_state;

/// One thread's quarantine and counts. All changes to the large rings and the spare arrays hold
/// `lock`. The record of a thread that has ended is used again.
struct thread_record {
  process_state* process;
  std::size_t fast_limit;  ///< the fast path makes blocks up to this size
  long made;               ///< blocks
  long pending_bytes;      ///< not yet added to the process's count
  long pending_peak;
  long slow_releases;
  thread_record* next;
  long thread;  ///< 0 if it is not known
  pthread_t handle;
  spin_lock lock;
  unsigned char arena;
  bool is_in_allocator;  ///< the owner is in a call that may run hooks
  bool is_unwinding;
  bool is_forking;
  bool has_ended;
  const void* stopped_by;  ///< the `stop_the_world` that has taken `lock`
  std::size_t weight_since_census;
  own_stack stack;
  std::size_t walks;
  stack_cache* stacks;    ///< only for a thread that takes many
  large_ring* watched;    ///< only for one that frees a watched block
  long watchpoint_owner;  ///< the thread that has opened `own_watchpoint`, or 0
  watchpoint own_watchpoint;
  spare_arrays spare;
  small_ring small;
  slot_cache cache;
  large_ring large;
  std::uint16_t ordinals[least_page];
};

/// The slabs that some of the threads use. Threads that share none do not share cache lines.
struct alignas(64) slab_arena {
  spin_lock lock;
  std::size_t empty_slabs;
  span* newest;
  span* open[class_count];  ///< lists of those with free slots
};

struct span_pool {
  spin_lock lock;
  span* all;
  address unused_begin;  ///< of the latest mapping for descriptors and thread records
  address unused_end;
  std::size_t mapped;
  span* unused[class_count + 1];
  std::size_t unused_counts[class_count + 1];
  std::size_t forgotten;
  block last_forgotten[64];  ///< blocks that were alone, and whose spans are gone
};

/// Why an array has canaries alone, or zones that are narrower or further away than they should be.
enum class zone_obstacle : unsigned char {
  none,
  placement,
  address_space,
  mappings,
  churn,
  signal
};

struct zone_budget {
  std::size_t most_blocks;
  std::size_t blocks;
  std::size_t zone_bytes;
  std::size_t closed_overhead;  ///< the pages that closed zones add to the size of their blocks
  std::size_t address_limit;    ///< as it was last read
  std::size_t spare_bytes;      ///< of all threads
  std::size_t counted_at;       ///< how many blocks there were when the mappings were last counted
  std::size_t mmap_threshold;   ///< glibc would give a block of this size a mapping of its own
  bool is_threshold_fixed;
  bool has_warned;
  bool has_named_library;
  bool has_named_ignored_signal;
  bool allocator_keeps_pages;  ///< it must never unmap, as a cache may rely on, or it locks them
  unsigned char kinds[64];     ///< the `page_kind` that the allocator gives each power of two
  std::size_t arrays[6];       ///< how many have met each obstacle
  int of_library[64];          ///< blocks between closed zones
  long busy_until[256];        ///< for places that make arrays, in microseconds
};

struct watch_state {
  bool is_on;
  bool has_matched;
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

/// What has been found and printed. A child of `fork` starts afresh.
struct violation_tally {
  bool is_swept;
  bool fails_at_end;  ///< a violation was reported within `exit`, which is left to do its work
  bool has_reported;
  std::size_t found[violation_count];
  std::size_t unprinted;  ///< since `reported` was full
  std::size_t distinct;
  std::uint64_t reported[1024];  ///< a hash of each distinct violation
};

struct place_total {
  stack_id stack;
  std::size_t blocks;
  std::size_t bytes;
};

/// Some live blocks, and the stacks that have made most of their bytes, the largest first.
struct census {
  static constexpr std::size_t most = 10;
  std::size_t blocks;
  std::size_t bytes;
  std::size_t count;
  place_total places[most];
};

/// The last allocation that has failed. The program may free all before it dies of that.
struct failed_request {
  bool is_pending;
  std::size_t size;
  stack_id stack;
  census held;
};

struct open_scope;
struct declared_pool;
struct pool_piece;

/// The program's own pools. The lock of the `span_pool` is for these too.
struct pool_records {
  declared_pool* all;
  declared_pool* unused_pools;
  pool_piece* unused_pieces;
};

inline constexpr std::size_t reserve_size = std::size_t{1} << 20;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): keeps writes off the lines all read
struct process_state {
  static constexpr note_type note = note_type::guard;

  heap_calls underlying;
  depth level;
  bool under_memcheck;
  bool keeps_blocks_apart;  ///< a sanitizer's allocator is to see each
  bool over_glibc;
  bool takes_faults;  ///< a block has had zones
  bool takes_aborts;  ///< an allocation has failed, or a message may not fit its block
  const borrower_calls* borrower;
  const void* interposer;  ///< the copy of guard_malloc.hpp that serves the process, if any
  dispatcher* signals;     ///< null unless blocks may get zones
  guard::violation_handler handler;
  long process;
  long first_process;
  void* reserve;  ///< address space for when memory has run out
  bool has_thread_key;
  pthread_key_t thread_key;
  bool has_mask_key;
  pthread_key_t mask_key;  ///< set for a thread that believes that it has blocked SIGSEGV
  unsigned scope_depth;    ///< that of the innermost open scope, or 0
  bool lists_usage;
  bool fills;
  bool is_program_packaged;
  bool keeps_going;
  unsigned ignored;  ///< a bit for each kind
  /// For the low bits of a site: its other bits, and the number of the stack that has only it.
  address sites[least_page];
  page_map spans;

  alignas(64) spin_lock lock;  ///< for the list of threads; taken before any record's
  thread_record* threads;
  thread_record* next_to_probe;
  std::size_t thread_count;
  long blocks_freed;  ///< by threads without a record
  long live_bytes;
  long peak_bytes;
  std::size_t widest_alignment;  ///< of those asked for at depth `off`
  span_pool pool;                ///< its lock is taken last
  pool_records declared;
  zone_budget zones;
  slab_arena arenas[64];

  alignas(64) watch_state watch;

  alignas(64) bool cannot_unwind;
  int unwinding;
  int forking;
  stack_store stacks;
  closed_objects closed;
  known_rules rules;

  spin_lock report_lock;
  destination output;
  function_extent exit_code;
  bool is_exiting;  ///< the first thread is within `exit`
  bool has_exited;  ///< `exit` has done its work
  bool has_aborted;
  std::size_t ignored_damage;
  std::size_t reported_damage;
  bool has_first_damage;
  evidence first_damage;
  std::size_t kept_bytes;  ///< of damaged blocks
  violation_tally tally;

  open_scope* innermost_scope;  ///< under `report_lock`
  long next_usage_mark;         ///< in live bytes
  bool has_filled;
  failed_request failure;
};

/// This object's pointer to the state. Other objects find it through the note in startup.hpp.
[[gnu::used]] inline process_state* anchor __asm__(HOOKCHECK_DETAIL_ANCHOR("guard")) = nullptr;

/// What one object remembers about one thread.
struct thread_slot {
  thread_record* fast;  ///< null unless small blocks may take the fast path
  thread_record* record;
};

inline bool needs_all_stacks(const process_state& state) {
  return state.keeps_going || state.lists_usage || load(state.scope_depth) != 0;
}

template <class Visit>
void for_each_record(const process_state& state, Visit visit) {
  for (thread_record* each = load(state.threads); each != nullptr; each = each->next) visit(*each);
}

/// Null if this thread has none yet. It reads the whole list, so it is for rare questions.
[[gnu::noinline]] inline thread_record* find_own_record(const process_state& state) {
  thread_record* each = load(state.threads);
  while (each != nullptr && load(each->handle) != ::pthread_self()) each = each->next;
  return each;
}

/// The block in whose slot or between whose zones `where` lies, in whatever state. Its `user` is 0
/// if there is none.
[[gnu::noinline]] inline block block_near(const process_state& state, address where) {
  span* home = state.spans.find(where);
  return home == nullptr ? block{} : block_in(*home, slot_near(*home, where));
}

/// Call it when the kernel gives no more, and try again.
[[gnu::noinline, gnu::cold]] inline void spend_reserve(process_state& state) {
  if (void* reserve = __atomic_exchange_n(&state.reserve, nullptr, __ATOMIC_ACQ_REL))
    unmap_pages(reserve, reserve_size);
}

HOOKCHECK_DETAIL_GUARD_END
