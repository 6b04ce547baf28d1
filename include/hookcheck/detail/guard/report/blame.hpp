// Finding the block at fault. A long overrun damages the canaries of the slots that it runs
// through, and any of them may be the first to be checked.
#pragma once

#include "evidence.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// The next block below that has canaries, in this slab or the one that touches it.
inline block neighbour_below(const process_state& state, const block& it) {
  span* home = it.home;
  for (std::size_t slot = it.slot();;) {
    if (slot == 0) {
      home = home == it.home ? slab_below(state, *home) : nullptr;
      if (home == nullptr) return {};
      slot = home->slots;
    }
    const block each = block_in(*home, --slot);
    if (has_canaries(each.state())) return each;
  }
}

inline block neighbour_above(const process_state& state, const block& it) {
  span* home = it.home;
  for (std::size_t slot = it.slot() + 1;; ++slot) {
    if (slot == home->slots) {
      home = home == it.home ? state.spans.find(home->end + 32) : nullptr;
      if (home == nullptr || home->store != backing::slab) return {};
      slot = 0;
    }
    const block each = block_in(*home, slot);
    if (has_canaries(each.state())) return each;
  }
}

/// Whether damage runs from one into the other, which lies above it.
inline bool is_one_run(const block& lower, const block& upper) {
  return lower.user != 0 && upper.user != 0 && is_tail_run_through(lower) &&
         is_lead_run_through(upper);
}

inline word last_word_of(const block& it) { return peek(it.user + (it.size & ~address{7}) - 8); }

/// For damage that reaches from one block to the other. Overflows are by far the more common, so it
/// takes a value that was written all over the upper block, or into only the end of the lower one.
inline bool looks_like_underflow(const block& lower, const block& upper) {
  if (lower.size < 16 || upper.size < 16) return false;
  const word value = peek(upper.user - 8);
  if (value == 0 || peek(lower.user) == value) return false;
  return peek(upper.user) == value ? last_word_of(upper) == value : last_word_of(lower) == value;
}

/// An overrun starts at its block's edge, or skips the few cells that pad a row.
inline bool is_overflow(const block& lower, const block& upper, bool& is_certain) {
  if (!has_whole_tail(upper) || whole_bytes(upper, upper.user - upper.lead, upper.lead, true) > 1)
    return true;
  if (!has_whole_lead(lower)) return false;
  const std::size_t skipped = whole_bytes(lower, lower.end(), lower.tail, false);
  if (skipped > 1) return skipped <= 64 && lower.tail >= 3 * larger(skipped, 16);
  is_certain = false;
  return !looks_like_underflow(lower, upper);
}

/// For a live or quarantined block that is not as the guard left it. It marks every block that the
/// same run of damage has reached as reported. The world must be stopped.
[[gnu::noinline]] inline evidence diagnose(const process_state& state, const block& it) {
  block lower = it;
  block upper = it;
  mark_reported(it);
  if (it.store == backing::slab) {
    for (block next{}; is_one_run(next = neighbour_below(state, lower), lower);)
      mark_reported(lower = next);
    for (block next{}; is_one_run(upper, next = neighbour_above(state, upper));)
      mark_reported(upper = next);
  }
  bool is_certain = true;
  const bool is_upwards =
      lower.user == upper.user ? has_whole_lead(it) : is_overflow(lower, upper, is_certain);
  const block& culprit = is_upwards ? lower : upper;
  evidence found = !is_live(culprit.state()) ? damage_after_free(state, culprit)
                   : is_upwards              ? overflow_of(culprit)
                                             : underflow_of(culprit);
  found.damage.reaches_neighbour = !is_certain;
  // In a program that goes on, this damage must not pass for part of the next.
  for (const block& each : {lower, upper}) {
    if (each.store == backing::slab && !shares_last_page(each)) write_canaries(each);
  }
  return found;
}

HOOKCHECK_DETAIL_COLD_GUARD_END
