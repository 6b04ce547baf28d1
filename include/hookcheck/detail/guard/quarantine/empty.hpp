// Giving back what the guard holds: when a thread ends, memory runs out, or the program trims.
#pragma once

#include "../../sys/barrier.hpp"
#include "../watch/watchpoints.hpp"
#include "large.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// The fast path takes no stacks, by which a program that goes on tells its bugs apart. The
/// record's lock must be held.
inline void set_fast_limit(thread_record& record) {
  const process_state& state = *record.process;
  const bool is_open = !state.keeps_going && load(state.open_scopes) == 0 &&
                       !(state.watch.is_on && state.watch.id.site == 0);
  store(record.fast_limit, is_open ? small_limit : 0);
}

/// The owner raises a flag and then reads its limit, with no barrier between. We close the limit,
/// make the barrier for it, and then read the flag.
inline bool keep_owner_out(thread_record& record) {
  store(record.fast_limit, std::size_t{0});
  if (!barrier_on_all_threads()) return false;
  for (unsigned attempt = 0; attempt < 1000 && load(record.is_taking_cached); ++attempt)
    wait_a_little(attempt);
  return !load(record.is_taking_cached);
}

[[gnu::noinline]] inline void empty_cache(thread_record& record) {
  process_state& state = *record.process;
  if (is_too_late(state)) return;
  address chain = 0;
  {
    const lock_guard cache{state, record.lock};
    const bool is_own =
        ::pthread_equal(record.handle, ::pthread_self()) != 0 && record.thread == thread_id();
    if (!load(record.has_ended) && (is_own || keep_owner_out(record))) {
      for (std::size_t bin = 0; bin < 2 * block_cache::sizes; ++bin) {
        const std::size_t count = record.cache.counts[bin];
        record.cache.counts[bin] = 0;
        for (const cached_block& each : range<cached_block>{record.cache.bins[bin], count}) {
          poke(base_in_bin(each.user, bin), chain);
          chain = base_in_bin(each.user, bin);
        }
      }
    }
    set_fast_limit(record);
  }
  while (const address base = chain) {
    chain = peek(base);
    state.underlying.free(pointer_at<void>(base));
  }
}

/// Blocks that a watch waits for stay, unless memory has run out.
[[gnu::noinline]] inline void empty_quarantines(process_state& state, bool has_run_out) {
  const errno_keeper keeper;
  for_each_record(state, [=](thread_record& each) {
    for (std::size_t round = 0; round < small_ring::slots / small_batch; ++round)
      evict_small(each, false);
    empty_cache(each);
    evict_large(each, each.large, {0, 0}, 0);
    if (has_run_out) evict_large(each, each.watched, {0, 0}, 0);
  });
}

/// Its quarantine stays, since other threads may have stale pointers.
inline void end_thread(void* record) {
  thread_record& mine = *static_cast<thread_record*>(record);
  const errno_keeper keeper;
  const reentrancy_guard call{mine};
  empty_cache(mine);
  store(mine.has_ended, true);
  close_own_watchpoint(mine);
}

HOOKCHECK_DETAIL_COLD_GUARD_END
