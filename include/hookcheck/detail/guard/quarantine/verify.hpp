// Checking every live and quarantined block.
#pragma once

#include "../locks.hpp"
#include "../report/report.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// For a block that is not as it should be. False if its owner has freed it meanwhile: the next
/// check of the quarantine then names it.
[[gnu::noinline, gnu::cold]] inline bool mark_damaged(process_state& state, address user,
                                                      shadow_byte seen, evidence& found) {
  const bool is_freed = state_in(seen) == block_state::quarantined;
  if (!is_freed) {
    found = damage_to_guards(state, user);
  } else if (const large_entry entry = find_block(state, user); entry.it.alignment != 0) {
    found = damage_after_free(state, entry);
  } else {
    found = evidence_of(violation_kind::use_after_free, entry.it, user - checked_header_size);
  }
  const shadow_byte reported =
      with_state(seen, is_freed ? block_state::freed_reported : block_state::live_reported);
  return __atomic_compare_exchange_n(state.shadow.find(user), &seen, reported, false,
                                     __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

/// Whether the block is newly found damaged; it is then marked, to be named only once.
inline bool examine(process_state& state, address user, evidence& found) {
  const shadow_byte seen = load(*state.shadow.find(user));
  const block_state now = state_in(seen);
  if (now != block_state::live && now != block_state::quarantined) return false;
  const block it = (seen & compact_bit) != 0 ? read_compact(user) : read_wide(user);
  if ((now == block_state::live ? has_whole_guards(it) : is_untouched(state, it)) ||
      !mark_damaged(state, user, seen, found))
    return false;
  if (is_ignored(state, found.kind)) remember_damage(state, found);
  return !is_ignored(state, found.kind);
}

enum class search_result : unsigned char { found, none, locked_out };

/// Moves `user` on to the next damaged block. A long overrun runs upwards, so the first is its own.
[[gnu::noinline]] inline search_result next_damaged(process_state& state, address& user,
                                                    unsigned attempts, evidence& found) {
  const stop_the_world pause{state, attempts};
  if (!pause.holds()) return search_result::locked_out;
  const private_access access;
  do {
    user = state.shadow.next_block(user + 32);
  } while (user != 0 && !examine(state, user, found));
  return user == 0 ? search_result::none : search_result::found;
}

/// Returns the number of violations.
[[gnu::noinline]] inline std::size_t verify_blocks(process_state& state, address site) {
  std::size_t violations = 0;
  evidence found;
  for (address user = 0; next_damaged(state, user, for_ever, found) == search_result::found;
       ++violations) {
    found.when = checkpoint::verify;
    found.found_at = site;
    report(state, found);
  }
  return violations;
}

HOOKCHECK_DETAIL_GUARD_END
