// Whether a block is as the guard left it, and finding where it was freed.
#pragma once

#include "../../sys/readable.hpp"
#include "../state.hpp"
#include "annotations.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Unused bytes at each end of a slab.
inline constexpr std::size_t slab_margin = 128;

/// The last word of a slab, which is a canary.
inline address sentinel_of(const span& slab) { return slab.end - sizeof(word); }

inline bool has_damaged_sentinel(const span& slab) {
  return !slab.is_spoiled && peek(sentinel_of(slab)) != canary_of(slab.begin);
}

/// The slab that ends just before this one begins, or null. The pool's lock must be held.
inline span* slab_below(const process_state& state, const span& slab) {
  span* below = state.spans.find(slab.begin - 32);
  return below != nullptr && below->store == backing::slab ? below : nullptr;
}

/// `mprotect` and `madvise` round a length up, so on such a block they take some canary along.
inline bool shares_last_page(const block& it) {
  return it.alignment >= least_page && it.user % page_size() == 0 && it.size % page_size() != 0;
}

/// Asked about in place of the canary, which Memcheck would then take for part of the block.
inline address last_page_of(const block& it) { return it.end() & ~(page_size() - 1); }

/// How much of the rear canary the program has closed or cleared with its last page, in whole
/// words.
[[gnu::noinline]] inline std::size_t forfeited_canary(const block& it) {
  const std::size_t shared = smaller(it.tail, round_up(it.end(), page_size()) - it.end());
  const bool is_forfeited = !can_read_byte(last_page_of(it)) || is_filled(it.end(), shared, 0);
  return is_forfeited ? smaller(it.tail, round_up(shared, sizeof(word))) : 0;
}

/// Where the part of the rear canary begins that counts.
inline address checked_tail_of(const block& it) {
  return it.end() + (shares_last_page(it) ? forfeited_canary(it) : 0);
}

inline bool has_whole_lead(const block& it) {
  return is_filled(it.user - it.lead, it.lead, canary_of(it.user));
}

inline bool has_whole_tail(const block& it) {
  const address begin = checked_tail_of(it);
  return is_filled(begin, it.end() + it.tail - begin, canary_of(it.user));
}

[[gnu::noinline]] inline bool has_whole_canaries(const block& it) {
  return has_whole_lead(it) && has_whole_tail(it);
}

/// Whether all of a freed block is poisoned, or only its ends.
inline bool poisons_all(const process_state& state, const block& it) {
  return state.level == depth::thorough && it.size <= std::size_t{1} << 20;
}

inline void write_poison(const process_state& state, const block& it, word pattern) {
  if (poisons_all(state, it)) return fill(it.user, it.size, pattern);
  fill_ends(it.user, it.size, pattern);
}

[[gnu::noinline]] inline bool is_untouched(const process_state& state, const block& it) {
  bool answer =
      has_whole_canaries(it) && (poisons_all(state, it) ? is_filled(it.user, it.size, poison)
                                                        : has_poisoned_ends(it.user, it.size));
  // Memcheck calls a word undefined that is only partly accessible.
  if (state.under_memcheck) annotate::mark_defined(&answer, sizeof answer);
  return answer;
}

/// The call that has made or freed a block, or 0.
inline address site_of(const process_state& state, stack_id id) {
  const stored_stack* stack = state.stacks.find(id);
  return stack == nullptr ? 0 : stack->calls.at[0];
}

/// Adds where the block was freed, if it is in a quarantine. The world must be stopped.
[[gnu::noinline, gnu::cold]] inline void add_free(const process_state& state, evidence& found) {
  for_each_record(state, [&](const thread_record& each) {
    for (const large_ring* ring : {&each.large, static_cast<const large_ring*>(each.watched)}) {
      if (ring == nullptr) continue;
      for (std::size_t at = ring->removed; at != ring->added; ++at) {
        const large_entry& entry = ring->entries[at % large_ring::slots];
        if (entry.user != found.it.user) continue;
        found.freed_stack = entry.freed_stack;
        found.freed_at = site_of(state, entry.freed_stack);
      }
    }
    for (const small_entry& entry : each.small.entries) {
      if (entry.user == found.it.user) found.freed_at = entry.freed_at;
    }
  });
}

/// Calls `visit(block)` for each block whose record `fits`. The world must be stopped.
template <class Test, class Visit>
void for_each_block(const process_state& state, Test fits, Visit visit) {
  for (span* home = state.pool.all; home != nullptr; home = home->in_process.next) {
    for (std::size_t slot = 0; slot < home->slots; ++slot) {
      const record seen = load(home->records()[slot]);
      if (fits(seen)) visit(block_as_seen(*home, slot, seen));
    }
  }
}

HOOKCHECK_DETAIL_GUARD_END
