// Giving back what the guard holds: when a thread ends, memory runs out, or the program trims.
#pragma once

#include <utility>

#include "../watch/watchpoints.hpp"
#include "large.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// The fast path takes no stacks, by which a program that goes on tells its bugs apart, and a list
/// names a line. The list of threads must be locked.
inline void set_fast_limit(thread_record& holder) {
  const process_state& state = *holder.process;
  const bool is_open = !needs_all_stacks(state) && !(state.watch.is_on && state.watch.id.site == 0);
  store(holder.fast_limit, is_open ? greatest_small : 0);
}

/// Only for the owner.
inline void empty_cache(thread_record& mine) {
  for (std::size_t size_class = 0; size_class < small_classes; ++size_class) {
    if (mine.cache.counts[size_class] != 0) flush_bin(mine, size_class, 0);
  }
}

/// Blocks that a watch waits for stay, unless memory has run out. So do the few small blocks and
/// slots that other threads hold.
[[gnu::noinline]] inline void give_back_all(process_state& state, bool has_run_out) {
  const errno_keeper keeper;
  for_each_record(state, [=](thread_record& each) {
    evict_large(each, each.large, {0, 0}, 0, false);
    if (large_ring* watched = load(each.watched); has_run_out && watched != nullptr)
      evict_large(each, *watched, {0, 0}, 0, false);
    trim_spares(each, 0);
  });
  if (thread_record* mine = find_own_record(state)) {
    for (small_entry& place : mine->small.entries) {
      if (const small_entry entry = std::exchange(place, {}); entry.user != 0)
        evict_small(*mine, entry);
    }
    empty_cache(*mine);
  }
  for (slab_arena& each : state.arenas) give_back_empty_slabs(state, each);
}

/// Its quarantine stays, since other threads may have stale pointers.
inline void end_thread(void* own) {
  thread_record& mine = *static_cast<thread_record*>(own);
  process_state& state = *mine.process;
  const errno_keeper keeper;
  store(mine.has_ended, true);
  empty_cache(mine);
  const reentrancy_guard call{mine};
  trim_spares(mine, 0);
  give_back_empty_slabs(state, state.arenas[mine.arena]);
  close_own_watchpoint(mine);
}

HOOKCHECK_DETAIL_COLD_GUARD_END
