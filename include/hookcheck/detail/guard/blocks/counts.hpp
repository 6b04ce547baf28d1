// Live and peak counts. Each thread keeps its own, and passes its bytes on when they add up.
#pragma once

#include "../locks.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline constexpr long most_pending_bytes = 64 << 10;

[[gnu::noinline]] inline void pass_bytes_on(thread_record& mine) {
  process_state& state = *mine.process;
  const long before =
      __atomic_fetch_add(&state.live_bytes, load(mine.pending_bytes), __ATOMIC_RELAXED);
  raise_to(state.peak_bytes, before + load(mine.pending_peak));
  store(mine.pending_bytes, 0L);
  store(mine.pending_peak, 0L);
}

/// Only the owner writes a count, so this needs no locked instruction.
[[gnu::always_inline]] inline long add_to(long& own, long amount) {
  const long sum = __atomic_load_n(&own, __ATOMIC_RELAXED) + amount;
  __atomic_store_n(&own, sum, __ATOMIC_RELAXED);
  return sum;
}

[[gnu::always_inline]] inline void count_allocation(thread_record& mine, std::size_t size) {
  add_to(mine.blocks, 1);
  const long pending = add_to(mine.pending_bytes, static_cast<long>(size));
  if (pending <= __atomic_load_n(&mine.pending_peak, __ATOMIC_RELAXED)) return;
  store(mine.pending_peak, pending);
  if (pending > most_pending_bytes) pass_bytes_on(mine);
}

/// Returns whether it is time to `pass_bytes_on`.
[[gnu::always_inline]] inline bool note_release(thread_record& mine, std::size_t size) {
  add_to(mine.blocks, -1);
  return add_to(mine.pending_bytes, -static_cast<long>(size)) < -most_pending_bytes;
}

inline void count_release(thread_record& mine, std::size_t size) {
  if (note_release(mine, size)) pass_bytes_on(mine);
}

/// For a thread that could not be given a record.
inline void count_release(process_state& state, std::size_t size) {
  __atomic_fetch_sub(&state.live_blocks, 1, __ATOMIC_RELAXED);
  __atomic_fetch_sub(&state.live_bytes, static_cast<long>(size), __ATOMIC_RELAXED);
}

inline guard::usage usage_of(process_state& state) {
  long blocks = load(state.live_blocks);
  const long passed_on = load(state.live_bytes);
  long bytes = passed_on;
  for (const thread_record* each = load(state.threads); each != nullptr; each = each->next) {
    blocks += load(each->blocks);
    bytes += load(each->pending_bytes);
    raise_to(state.peak_bytes, passed_on + load(each->pending_peak));
  }
  raise_to(state.peak_bytes, bytes);
  const auto at_least_zero = [](long count) {
    return static_cast<std::size_t>(count < 0 ? 0 : count);
  };
  return {at_least_zero(blocks), at_least_zero(bytes), at_least_zero(load(state.peak_bytes))};
}

/// How many blocks have been guarded, whether they are live or not.
inline std::size_t blocks_ever(process_state& state) {
  std::size_t count = usage_of(state).live_blocks;
  for_each_record(state, [&](const thread_record& each) {
    count += load(each.small.added) + load(each.slow_releases);
  });
  return count;
}

HOOKCHECK_DETAIL_GUARD_END
