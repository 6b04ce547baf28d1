// Blocks of the fast path leaving the quarantine: each is checked, and then cached or given back.
#pragma once

#include "../blocks/slabs.hpp"
#include "../blocks/zones.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// For a block that is released. No lock may be held.
[[gnu::noinline]] inline void give_back(process_state& state, const block& it, bool may_call) {
  const free_slot slot{it.user, it.cell};
  if (it.store == backing::slab) return return_slots(state, {&slot, 1}, may_call);
  has_zones(it.store) ? unmap_array(state, *it.home) : dissolve(state, *it.home);
}

[[gnu::noinline, gnu::cold]] inline void skip_quarantine(process_state& state, const block& it) {
  {
    const lock_guard against_verify{state, state.lock};
    change_state(it, block_state::released);
  }
  give_back(state, it, true);
}

/// For a block that has been taken out of its quarantine, and may not be used again.
[[gnu::noinline, gnu::cold]] inline void report_held(process_state& state, address user,
                                                     address freed_at, stack_id freed_stack) {
  evidence found;
  block it{};
  {
    const stop_the_world pause{state};
    const private_access access;
    it = block_near(state, user);
    if (it.state() == block_state::freed_reported || it.state() == block_state::lost) return;
    // If it is in no quarantine, two threads freed it at the same moment.
    found = it.state() == block_state::quarantined
                ? diagnose(state, it)
                : evidence_of(violation_kind::double_free, it.user == 0 ? unknown_block(user) : it,
                              user);
  }
  if (found.it.user == user) {
    found.freed_at = freed_at;
    found.freed_stack = freed_stack;
  }
  found.when = checkpoint::eviction;
  report(state, found);
  if (it.state() == block_state::quarantined && !keeps_damaged(state, it))
    skip_quarantine(state, it);
}

/// A small block's rear canary is one word or two. This is the offset of the last.
constexpr std::size_t last_canary_word(std::size_t size) { return size + ((0 - size) & 8); }

[[gnu::always_inline]] inline bool has_small_canaries(address user, std::size_t size) {
  const word canary = canary_of(user);
  return ((peek(user - least_canary) ^ canary) | (peek(user + size) ^ canary) |
          (peek(user + last_canary_word(size)) ^ canary)) == 0;
}

/// All but `kept` slots of a bin go back to their slabs. A hook may be running under the
/// allocator's own lock, and must not call it.
[[gnu::noinline]] inline void flush_bin(thread_record& mine, std::size_t size_class,
                                        std::size_t kept) noexcept {
  const errno_keeper keeper;
  const reentrancy_guard call{mine};
  const std::size_t count = mine.cache.counts[size_class] - kept;
  free_slot leaving[slot_cache::depth];
  std::memcpy(leaving, mine.cache.bins[size_class] + kept, count * sizeof(free_slot));
  store(mine.cache.counts[size_class], static_cast<unsigned char>(kept));
  return_slots(*mine.process, {leaving, count}, !call.is_nested());
}

[[gnu::noinline, gnu::cold]] inline void hold_small(thread_record& mine, address user,
                                                    address freed_at) noexcept {
  report_held(*mine.process, user, freed_at, 0);
}

/// For an entry that has been taken out of the ring. Some programs read what they never wrote and
/// survive zeros, so the slot keeps neither poison nor its rear canary. Each call comes last, so
/// that it is a jump.
[[gnu::always_inline]] inline void evict_small(thread_record& mine, const small_entry& entry) {
  const record seen = load(*entry.cell);
  const address end = entry.user + entry.size;
  const address last = entry.user + last_canary_word(entry.size);
  const word canary = peek(entry.user - least_canary);
  if (__builtin_expect(state_in(seen) != block_state::quarantined ||
                           ((peek(end) ^ canary) | (peek(last) ^ canary)) != 0 ||
                           !has_poisoned_ends(entry.user, entry.size),
                       0))
    return hold_small(mine, entry.user, entry.freed_at);
  store(*entry.cell, state_field.set(seen, block_state::released));
  order_stores();  // a sweep that sees the zeros must see that too
  fill_ends(entry.user, entry.size, 0);
  poke(end, 0);
  poke(last, 0);
  const std::size_t size_class = small_class_of(entry.size);
  const std::size_t cached = mine.cache.counts[size_class];
  mine.cache.bins[size_class][cached] = {entry.user, entry.cell};
  store(mine.cache.counts[size_class], static_cast<unsigned char>(cached + 1));
  if (__builtin_expect(cached + 1 == slot_cache::depth, 0))
    flush_bin(mine, size_class, slot_cache::depth / 2);
}

HOOKCHECK_DETAIL_GUARD_END
