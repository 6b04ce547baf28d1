// Small blocks leaving the quarantine: each is checked, and then cached or given back.
#pragma once

#include "../blocks/backing.hpp"
#include "../report/report.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// They leave several at a time, so that the lock is rarely taken.
inline constexpr std::size_t small_batch = 16;

/// At exit a tracer's destructor may run between the program's `free` and ours, and some then take
/// none of their earlier blocks. So from then on a block goes back at once, or never.
inline bool is_too_late(const process_state& state) {
  return !state.over_glibc && load(state.is_swept);
}

/// Marks a block that may not leave, and says why. False if it has been named before.
[[gnu::noinline, gnu::cold]] inline bool hold_damaged(process_state& state,
                                                      const large_entry& entry, evidence& found) {
  const address user = entry.it.user;
  const block_state now = state.shadow.state_of(user);
  if (now == block_state::freed_reported) return false;
  if (now == block_state::quarantined) {
    found = damage_after_free(state, entry);
    state.shadow.change(user, block_state::freed_reported);
  } else {  // two threads freed it at the same moment, and the other's entry has left already
    found = evidence_of_freed(violation_kind::double_free, entry, user);
  }
  found.when = checkpoint::eviction;
  return true;
}

/// Reports what `hold_damaged` found.
[[gnu::noinline, gnu::cold]] inline void report_held(process_state& state, const evidence& found) {
  report(state, found);
  const block& it = found.it;
  if (found.kind != violation_kind::use_after_free || it.base == 0 || keeps_damaged(state, it))
    return;
  {
    const lock_guard against_verify{state, state.lock};
    state.shadow.change(it.user, block_state::released);
  }
  give_back(state, it);
}

/// A block's two canaries are equal in either layout.
[[gnu::always_inline]] inline bool may_leave(const small_entry& entry, shadow_byte shadow) {
  return state_in(shadow) == block_state::quarantined &&
         has_poisoned_ends(entry.user, entry.size) &&
         peek(entry.user - canary_size) == peek(entry.user + entry.size);
}

/// Takes the oldest small block out for good, if it is the damaged one.
[[gnu::noinline, gnu::cold]] inline void evict_damaged_small(thread_record& record) {
  process_state& state = *record.process;
  evidence found;
  {
    const lock_guard quarantine{state, record.lock};
    const std::size_t first = record.small.removed;
    if (first == load(record.small.added)) return;
    const small_entry entry = record.small.entries[first % small_ring::slots];
    const shadow_byte shadow = load(*entry.shadow);
    if (may_leave(entry, shadow)) return;
    store(record.small.removed, first + 1);
    const large_entry whole = state_in(shadow) == block_state::quarantined
                                  ? entry_of(state, entry)
                                  : large_entry{unknown_block(entry.user), entry.freed_at, 0};
    if (!hold_damaged(state, whole, found)) return;
  }
  report_held(state, found);
}

constexpr address base_in_bin(address user, std::size_t bin) {
  return user - (bin < block_cache::sizes ? compact_header_size : wide_header_size);
}

/// Only the owner `may_cache`.
[[gnu::noinline]] inline void evict_small(thread_record& record, bool may_cache) {
  process_state& state = *record.process;
  small_ring& ring = record.small;
  address leaving[small_batch];
  std::size_t count = 0;
  bool is_stuck = false;
  {
    const lock_guard quarantine{state, record.lock};
    std::size_t at = ring.removed;
    const std::size_t end = at + smaller(small_batch, load(ring.added) - at);
    for (; at != end; ++at) {
      const small_entry entry = ring.entries[at % small_ring::slots];
      const shadow_byte shadow = load(*entry.shadow);
      if (__builtin_expect(!may_leave(entry, shadow), 0)) break;
      store(ring.removed, at + 1);  // first, since the child of a `fork` may see it half done
      store(*entry.shadow, with_state(shadow, block_state::released));
      const std::size_t cached = may_cache ? record.cache.counts[entry.bin] : block_cache::depth;
      if (cached < block_cache::depth_for(entry.size)) {
        record.cache.bins[entry.bin][cached] = {entry.user, entry.shadow};
        store(record.cache.counts[entry.bin], static_cast<unsigned char>(cached + 1));
      } else {
        leaving[count++] = base_in_bin(entry.user, entry.bin);
      }
    }
    is_stuck = at != end;
  }
  if (is_stuck) evict_damaged_small(record);
  if (is_too_late(state)) return;
  for (std::size_t index = 0; index < count; ++index)
    state.underlying.free(pointer_at<void>(leaving[index]));
}

/// A hook may be running under the allocator's own lock, so its frees wait while there is a slot.
inline void trim_small(thread_record& mine) {
  const reentrancy_guard call{mine};
  while (load(mine.small.added) - load(mine.small.removed) >=
         (call.is_nested() ? small_ring::slots : small_ring::limit))
    evict_small(mine, !mine.has_ended);
}

HOOKCHECK_DETAIL_GUARD_END
