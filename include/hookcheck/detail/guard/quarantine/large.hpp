// The quarantine for all blocks that the fast path does not take.
#pragma once

#include "../watch/sites.hpp"
#include "small.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Beyond this size glibc never keeps a freed block resident, and nor does the quarantine.
inline constexpr std::size_t resident_size = std::size_t{32} << 20;

/// For the quarantines of all threads together.
inline constexpr std::size_t process_quarantine_weight = resident_size;

struct quarantine_limit {
  std::size_t blocks;
  std::size_t weight;
};

inline constexpr quarantine_limit watched_limit{large_ring::slots - 64, std::size_t{128} << 20};

inline quarantine_limit limit_of(const process_state& state) {
  if (state.level == depth::thorough || state.under_memcheck)
    return {large_ring::slots - 64, std::size_t{16} << 20};
  return {64, std::size_t{1} << 20};
}

/// Its bytes. Guard pages are scarce, and weigh more.
inline std::size_t weight_of(const block& it) {
  return smaller(it.size + it.alignment + (it.store == backing::pages ? 16384 : 0), resident_size);
}

/// Takes the oldest block out of a ring whose lock is held.
inline large_entry take_oldest(large_ring& ring) {
  large_entry& oldest = ring.entries[ring.removed % large_ring::slots];
  const large_entry entry = oldest;
  store(ring.removed, ring.removed + 1);
  store(ring.weight, ring.weight - weight_of(entry.it));
  // A leak checker would take them for pointers to the next block at that address.
  oldest.it.user = oldest.it.base = 0;
  // The next to leave has long been out of the processor's cache.
  const block& next = ring.entries[ring.removed % large_ring::slots].it;
  __builtin_prefetch(pointer_at<void>(next.user - checked_header_size));
  __builtin_prefetch(pointer_at<void>(next.user + next.size));
  return entry;
}

[[gnu::noinline, gnu::cold]] inline void report_damaged_large(process_state& state,
                                                              const large_entry& entry) {
  evidence found;
  {
    const lock_guard against_verify{state, state.lock};
    const private_access access;
    if (!hold_damaged(state, entry, found)) return;
  }
  report_held(state, found);
}

/// Lets the oldest blocks go until the rest is within `limit`, or only `spared` are left.
[[gnu::noinline]] inline void evict_large(thread_record& record, large_ring& ring,
                                          quarantine_limit limit, std::size_t spared) {
  process_state& state = *record.process;
  const std::size_t added = load(ring.added);  // what hooks free meanwhile can wait
  const auto is_within = [&] {
    const std::size_t count = added - smaller(added, load(ring.removed));
    return count <= spared || (count <= limit.blocks && load(ring.weight) <= limit.weight);
  };
  while (!is_within()) {
    large_entry entry{};
    bool leaves = false;
    {
      const lock_guard quarantine{state, record.lock};
      if (is_within()) return;
      entry = take_oldest(ring);
      const private_access access;
      shadow_byte& shadow = *state.shadow.find(entry.it.user);
      const shadow_byte seen = load(shadow);
      leaves = state_in(seen) == block_state::unreadable ||
               (state_in(seen) == block_state::quarantined && is_untouched(state, entry.it));
      if (leaves) store(shadow, with_state(seen, block_state::released));
    }
    if (!leaves) report_damaged_large(state, entry);
    if (leaves && !is_too_late(state)) give_back(state, entry.it);
  }
}

/// If all threads together hold too much, each is cut to an equal share. Ours keeps its newest.
[[gnu::noinline]] inline void limit_all_quarantines(thread_record& mine) {
  const process_state& state = *mine.process;
  mine.weight_since_census = 0;
  std::size_t total = 0;
  std::size_t holders = 0;
  for_each_record(state, [&](const thread_record& each) {
    const std::size_t weight = load(each.large.weight);
    total += weight;
    holders += weight == 0 ? 0 : 1;
  });
  if (total <= process_quarantine_weight || holders == 0) return;
  const quarantine_limit share{large_ring::slots, process_quarantine_weight / holders};
  for_each_record(state, [&](thread_record& each) {
    evict_large(each, each.large, share, &each == &mine ? 1 : 0);
  });
}

inline void drop_inner_pages(const block& it) {
  const address begin = round_up(it.user + poisoned_end, page_size());
  const address end = (it.user + it.size - poisoned_end) & ~(page_size() - 1);
  discard_pages(begin, end - begin);
}

[[gnu::noinline, gnu::cold]] inline void skip_quarantine(process_state& state, const block& it) {
  {
    const lock_guard against_verify{state, state.lock};
    state.shadow.change(it.user, block_state::released);
  }
  give_back(state, it);
}

/// The program may have closed a page that lies wholly within its block, or lost it in a `fork`.
inline bool can_poison(const process_state& state, const block& it) {
  if (it.size < least_page && !shares_last_page(it)) return true;
  const private_access access;
  if (shares_last_page(it) && !can_write_byte(last_page_of(it))) return false;
  const std::size_t page = page_size();
  const address end = it.user + it.size;
  const address first = round_up(it.user, page);
  const address last = (end & ~(page - 1)) - page;
  if (first > last) return true;
  for (address inner = first; poisons_all(state, it) && inner <= last; inner += page) {
    if (!can_write_byte(inner)) return false;
  }
  return (first >= it.user + poisoned_end || can_write_byte(first)) &&
         (last + page <= end - poisoned_end || can_write_byte(last));
}

inline void add_large(thread_record& mine, large_ring& ring, const large_entry& entry) {
  process_state& state = *mine.process;
  const block& it = entry.it;
  const lock_guard quarantine{state, mine.lock};
  // Marked before it is closed: the child of a `fork` may see the one without the other.
  if (it.store == backing::pages) state.shadow.change(it.user, block_state::unreadable);
  const bool is_closed = it.store == backing::pages && close_pages(it);
  if (it.store == backing::pages && !is_closed && !can_poison(state, it)) {
    // It has a hole, which others may fill.
    state.shadow.change(it.user, block_state::freed_reported);
  } else if (!is_closed) {
    const private_access access;
    if (poisons_all(state, it)) {
      fill(it.user, it.size, poison);
    } else {
      poison_ends(it.user, it.size);
    }
    state.shadow.change(it.user, block_state::quarantined);
  }
  ring.entries[ring.added % large_ring::slots] = entry;
  store(ring.weight, ring.weight + weight_of(it));
  store(ring.added, ring.added + 1);
}

/// The newest block stays however large it is, until the thread next frees such a block or asks for
/// one. So it is watched, and yet the allocator has it back in time to use it again.
inline void quarantine_large(thread_record& mine, const large_entry& entry) {
  process_state& state = *mine.process;
  const block& it = entry.it;
  const reentrancy_guard call{mine};
  watch_state& watch = state.watch;
  const bool is_watched = it.store == backing::pages && watch.id.target == watch_target::freed &&
                          match_of(watch, it) >= watch_match::size;
  large_ring& ring = is_watched ? mine.watched : mine.large;
  const bool is_huge = it.size > resident_size;
  if (ring.added - load(ring.removed) == large_ring::slots || is_too_late(state) ||
      (is_huge && state.limits_address_space && !is_watched) ||
      (it.store != backing::pages && !can_poison(state, it))) {
    skip_quarantine(state, it);
  } else {
    if (is_huge) drop_inner_pages(it);
    add_large(mine, ring, entry);
  }
  if (is_watched) take_signal(*state.signals, SIGSEGV);
  if (call.is_nested()) return;
  evict_large(mine, ring, is_watched ? watched_limit : limit_of(state), 1);
  mine.weight_since_census += weight_of(it);
  if (mine.weight_since_census >= 256 << 10) limit_all_quarantines(mine);
}

HOOKCHECK_DETAIL_GUARD_END
