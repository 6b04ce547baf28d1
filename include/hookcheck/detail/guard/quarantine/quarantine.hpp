// Holding freed blocks for a while, and checking them as they leave.
#pragma once

#include "../blocks/backing.hpp"
#include "../report/report.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Small blocks leave several at a time, so that the lock is rarely taken.
inline constexpr std::size_t small_batch = 16;

/// Beyond this size glibc never keeps a freed block resident, and nor does the quarantine.
inline constexpr std::size_t resident_size = std::size_t{32} << 20;

struct quarantine_limit {
  std::size_t blocks;
  std::size_t bytes;
};

inline quarantine_limit limit_of(const process_state& state) {
  if (state.level == depth::thorough || state.under_memcheck)
    return {large_slots - 64, std::size_t{16} << 20};
  return {64, std::size_t{1} << 20};
}

/// Says why a block may not leave, unless it has been named before. Returns whether it did.
[[gnu::noinline, gnu::cold]] inline bool keep_damaged(process_state& state,
                                                      const large_entry& entry, evidence& found) {
  const address user = entry.it.user;
  const block_state now = state.shadow.state_of(user);
  if (now == block_state::freed_reported) return false;
  if (now == block_state::quarantined) {
    found = damage_after_free(state, entry.it, entry.freed_at);
    set_state(state.shadow.find(user), user, block_state::freed_reported);
  } else {  // two threads freed it at the same moment, and the other's entry has left already
    found = evidence_of(violation_kind::double_free, entry.it, user);
    found.freed_at = entry.freed_at;
  }
  found.when = occasion::eviction;
  return true;
}

[[gnu::always_inline]] inline bool may_leave(const small_entry& entry) {
  const word canary = canary_for(entry.user);
  return has_state(entry.shadow, entry.user, block_state::quarantined) &&
         has_poisoned_ends(entry.user, entry.size) &&
         ((peek(entry.user - canary_size) ^ canary) | (peek(entry.user + entry.size) ^ canary)) ==
             0;
}

/// Takes the oldest small block out for good, if it is the damaged one.
[[gnu::noinline, gnu::cold]] inline void keep_damaged_small(thread_record& record) {
  process_state& state = *record.process;
  evidence found;
  {
    const lock_guard quarantine{state, record.lock};
    const std::size_t first = record.small_removed;
    if (first == load(record.small_added)) return;
    const small_entry entry = record.small[first % small_slots];
    if (may_leave(entry)) return;
    store(record.small_removed, first + 1);
    const bool is_there = has_state(entry.shadow, entry.user, block_state::quarantined);
    if (!keep_damaged(
            state, {is_there ? block_of(entry) : unknown_block(entry.user), entry.freed_at}, found))
      return;
  }
  report(state, found);
}

[[gnu::noinline]] inline void evict_small(thread_record& record) {
  process_state& state = *record.process;
  address leaving[small_batch];
  std::size_t count = 0;
  std::size_t wanted = 0;
  {
    const lock_guard quarantine{state, record.lock};
    const std::size_t first = record.small_removed;
    wanted = smaller(small_batch, load(record.small_added) - first);
    for (; count < wanted; ++count) {
      const small_entry entry = record.small[(first + count) % small_slots];
      if (!may_leave(entry)) break;
      store(record.small_removed, first + count + 1);
      set_state(entry.shadow, entry.user, block_state::released);
      leaving[count] = entry.user - header_size;
    }
  }
  if (count != wanted) keep_damaged_small(record);
  for (std::size_t index = 0; index < count; ++index)
    state.underlying.free(pointer_at<void>(leaving[index]));
}

inline std::size_t small_count(const thread_record& record) {
  return __atomic_load_n(&record.small_added, __ATOMIC_RELAXED) - load(record.small_removed);
}

/// Returns whether the quarantine is at its limit. The owner must then call `trim_small`.
[[gnu::always_inline]] inline bool quarantine_small(thread_record& mine, const small_entry& entry) {
  const std::size_t added = __atomic_load_n(&mine.small_added, __ATOMIC_RELAXED);
  mine.small[added % small_slots] = entry;
  poison_ends(entry.user, entry.size);
  set_state(entry.shadow, entry.user, block_state::quarantined);
  store(mine.small_added, added + 1);
  return added + 1 - load(mine.small_removed) >= small_limit;
}

/// A hook may be running under the allocator's own lock, so its frees wait while there is a slot.
inline void trim_small(thread_record& mine) {
  const reentrancy_guard call{mine};
  while (small_count(mine) >= (call.is_nested() ? small_slots : small_limit)) evict_small(mine);
}

/// Lets the oldest blocks go until the rest is within `limit`, or only `spared` are left.
[[gnu::noinline]] inline void evict_large(thread_record& record, quarantine_limit limit,
                                          std::size_t spared) {
  process_state& state = *record.process;
  const std::size_t added = load(record.large_added);  // what hooks free meanwhile can wait
  for (;;) {
    large_entry entry{};
    evidence found;
    bool leaves = false;
    bool is_news = false;
    {
      const lock_guard quarantine{state, record.lock};
      const std::size_t count = added - smaller(added, record.large_removed);
      if (count <= spared || (count <= limit.blocks && record.large_bytes <= limit.bytes)) return;
      large_entry& oldest = record.large[record.large_removed % large_slots];
      entry = oldest;
      store(record.large_removed, record.large_removed + 1);
      record.large_bytes -= entry.it.size + entry.it.alignment;
      oldest = {};  // a leak checker would take it for a pointer to the next block at that address

      const private_access access;
      const block_state now = state.shadow.state_of(entry.it.user);
      leaves = now == block_state::unreadable ||
               (now == block_state::quarantined && is_untouched(state, entry.it));
      if (leaves) set_state(state.shadow.find(entry.it.user), entry.it.user, block_state::released);
      is_news = !leaves && keep_damaged(state, entry, found);
    }
    if (leaves) give_back(state, entry.it);
    if (is_news) report(state, found);
  }
}

inline void drop_inner_pages(const block& it) {
  const address begin = round_up(it.user + poisoned_end, page_size());
  const address end = (it.user + it.size - poisoned_end) & ~(page_size() - 1);
  discard_pages(begin, end - begin);
}

[[gnu::noinline, gnu::cold]] inline void skip_quarantine(process_state& state, const block& it) {
  {
    const lock_guard against_verify{state, state.lock};
    set_state(state.shadow.find(it.user), it.user, block_state::released);
  }
  give_back(state, it);
}

/// The program may have closed a page that lies wholly within its block, or lost it in a `fork`.
inline bool can_poison(const process_state& state, const block& it) {
  if (it.size < small_size && !shares_last_page(it)) return true;
  const private_access access;
  if (shares_last_page(it) && !can_write_byte(it.user + it.size)) return false;
  const std::size_t page = page_size();
  const address end = it.user + it.size;
  const address first = round_up(it.user, page);
  const address last = (end & ~(page - 1)) - page;
  if (first > last) return true;
  for (address inner = first; poisons_all(state) && inner <= last; inner += page) {
    if (!can_write_byte(inner)) return false;
  }
  return (first >= it.user + poisoned_end || can_write_byte(first)) &&
         (last + page <= end - poisoned_end || can_write_byte(last));
}

inline void add_large(thread_record& mine, const block& it, address site) {
  process_state& state = *mine.process;
  shadow_byte* shadow = state.shadow.find(it.user);
  const lock_guard quarantine{state, mine.lock};
  // Marked before it is closed: the child of a `fork` may see the one without the other.
  if (it.store == backing::pages) set_state(shadow, it.user, block_state::unreadable);
  const bool is_closed = it.store == backing::pages && close_pages(it);
  if (it.store == backing::pages && !is_closed && !can_poison(state, it)) {
    set_state(shadow, it.user,
              block_state::freed_reported);  // it has a hole, which others may fill
  } else if (!is_closed) {
    const private_access access;
    if (poisons_all(state)) {
      fill(it.user, it.size, poison);
    } else {
      poison_ends(it.user, it.size);
    }
    set_state(shadow, it.user, block_state::quarantined);
  }
  mine.large[mine.large_added % large_slots] = {it, site};
  mine.large_bytes += it.size + it.alignment;
  store(mine.large_added, mine.large_added + 1);
}

/// The newest block stays however large it is, until the thread next frees such a block or asks for
/// one. So it is watched, and yet the allocator has it back in time to use it again.
inline void quarantine_large(thread_record& mine, const block& it, address site) {
  process_state& state = *mine.process;
  const reentrancy_guard call{mine};
  if (it.size > resident_size && (it.store == backing::pages || !poisons_all(state)))
    drop_inner_pages(it);
  if (mine.large_added - load(mine.large_removed) < large_slots &&
      (it.store == backing::pages || can_poison(state, it))) {
    add_large(mine, it, site);
  } else {
    skip_quarantine(state, it);
  }
  if (!call.is_nested()) evict_large(mine, limit_of(state), 1);
}

/// Memory has run out: every thread's quarantine gives back what it holds.
[[gnu::noinline, gnu::cold]] inline void empty_quarantines(process_state& state) {
  for (thread_record* each = load(state.threads); each != nullptr; each = each->next) {
    for (std::size_t round = 0; round < small_slots / small_batch; ++round) evict_small(*each);
    evict_large(*each, {0, 0}, 0);
  }
}

HOOKCHECK_DETAIL_GUARD_END
