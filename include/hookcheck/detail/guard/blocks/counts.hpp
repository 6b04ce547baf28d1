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

[[gnu::noinline]] inline void* pass_bytes_on_and_return(thread_record& mine,
                                                        void* result) noexcept {
  pass_bytes_on(mine);
  return result;
}

/// It returns `result`, so that its one call can be a jump.
[[gnu::always_inline]] inline void* count_allocation(thread_record& mine, std::size_t size,
                                                     void* result = nullptr) {
  add_to(mine.made, 1);
  const long pending = add_to(mine.pending_bytes, static_cast<long>(size));
  if (pending <= __atomic_load_n(&mine.pending_peak, __ATOMIC_RELAXED)) return result;
  store(mine.pending_peak, pending);
  return pending > most_pending_bytes ? pass_bytes_on_and_return(mine, result) : result;
}

/// Returns whether it is time to `pass_bytes_on`.
[[gnu::always_inline]] inline bool note_release(thread_record& mine, std::size_t size) {
  return add_to(mine.pending_bytes, -static_cast<long>(size)) < -most_pending_bytes;
}

/// For a block that does not go into the fast path's quarantine, which counts its own.
inline void count_release(thread_record& mine, std::size_t size) {
  add_to(mine.slow_releases, 1);
  if (note_release(mine, size)) pass_bytes_on(mine);
}

/// For a thread that could not be given a record.
inline void count_release(process_state& state, std::size_t size) {
  __atomic_fetch_add(&state.blocks_freed, 1, __ATOMIC_RELAXED);
  __atomic_fetch_sub(&state.live_bytes, static_cast<long>(size), __ATOMIC_RELAXED);
}

inline guard::usage usage_of(process_state& state) {
  long blocks = -load(state.blocks_freed);
  const long passed_on = load(state.live_bytes);
  long bytes = passed_on;
  for (const thread_record* each = load(state.threads); each != nullptr; each = each->next) {
    blocks +=
        load(each->made) - load(each->slow_releases) - static_cast<long>(load(each->small.added));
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
  long count = 0;
  for_each_record(state, [&](const thread_record& each) { count += load(each.made); });
  return static_cast<std::size_t>(count);
}

HOOKCHECK_DETAIL_GUARD_END
