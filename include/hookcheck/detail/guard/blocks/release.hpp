// Checking a block as it is freed.
#pragma once

#include "../thread_records.hpp"
#include "../watch/watchpoints.hpp"
#include "fast_path.hpp"
#include "foreign.hpp"
#include "other_operators.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline bool agrees(const release_call& claimed, const block& it) {
  return claimed.from == it.from && (claimed.size == not_given || claimed.size == it.size) &&
         (claimed.alignment == not_given ||
          larger(claimed.alignment, least_alignment) == it.alignment);
}

[[gnu::noinline, gnu::cold]] inline evidence find_overrun(process_state& state, address user) {
  const stop_the_world pause{state};
  const private_access access;
  state.shadow.change(user, block_state::live_reported);
  const evidence culprit =
      has_valid_header(read_header(state, user)) ? evidence{} : overflow_into(state, user);
  if (culprit.it.user == 0) return damage_to_guards(state, user);
  state.shadow.change(culprit.it.user, block_state::live_reported);
  return culprit;
}

enum class pointer_check : unsigned char {
  sound,
  damaged,  ///< reported; its memory is never used again
  foreign,  ///< belongs to the underlying allocator
  refused,  ///< reported; not a live block
};

/// Checks a pointer that the program is giving up, and reports what is wrong. Fills `it` for a
/// block that is sound or damaged.
[[gnu::noinline]] inline pointer_check check_release(process_state& state, address user,
                                                     release_call claimed, checkpoint when,
                                                     address site, block& it) {
  const block_state now = state.shadow.state_of(user);
  if (!is_live(now)) {
    return check_foreign_pointer(state, user, claimed, when, site) ? pointer_check::foreign
                                                                   : pointer_check::refused;
  }
  bool is_whole = false;
  {
    const private_access access;
    it = read_header(state, user);
    is_whole = has_whole_guards(it);
    if (!is_whole) it = salvage_header(state, user);
  }
  if (now == block_state::live_reported) return pointer_check::damaged;
  if (is_whole && (agrees(claimed, it) || other_operators_explain(it, claimed.from)))
    return pointer_check::sound;
  evidence found =
      is_whole ? evidence_of(violation_kind::mismatched_free, it, user) : find_overrun(state, user);
  found.claimed = claimed;
  found.when = when;
  found.found_at = site;
  if (found.it.user == user) found.freed_at = site;
  report(state, found);
  return is_whole ? pointer_check::sound : pointer_check::damaged;
}

/// A block whose header is whole can be used again, once its canaries are.
[[gnu::noinline, gnu::cold]] inline bool mend(process_state& state, const block& it) {
  if (it.alignment == 0 || it.base == 0 || !has_valid_header(it) || keeps_damaged(state, it))
    return false;
  if (it.store == backing::pages) return true;
  poke(it.user - canary_size, it.canary);
  poke(it.user + it.size, it.canary);
  return true;
}

/// Ends the life of a block that `check_release` found sound or damaged. `stack` is that of `site`,
/// if it has been taken.
[[gnu::noinline]] inline void retire(process_state& state, thread_slot& slot, const block& it,
                                     pointer_check verdict, address site, stack_id stack = 0) {
  thread_record* mine = record_of(state, slot);
  if (mine != nullptr) {
    count_release(*mine, it.size);
    store(mine->slow_releases, mine->slow_releases + 1);
  } else {
    count_release(state, it.size);
  }
  if (it.store == backing::pages && state.watch.armed != 0) clear_watchpoint(state, it.user);
  if (verdict == pointer_check::damaged && !mend(state, it)) {
    tell_freed(it);
    return state.shadow.change(it.user, block_state::freed_reported);
  }
  tell_freed(it);
  if (mine == nullptr) return skip_quarantine(state, it);
  if (stack == 0 && it.history.stack != 0) stack = stack_at(*mine, site);
  quarantine_large(*mine, {it, site, stack});
}

/// Any pointer but null, at any depth but `off`.
[[gnu::noinline]] inline void release_slow_path(process_state& state, thread_slot& slot,
                                                address user, release_call claimed, address site) {
  const errno_keeper keeper;
  // A thread that only frees has no record until now.
  if (slot.record == nullptr && record_of(state, slot) != nullptr &&
      release_fast_path(slot.fast, user, claimed, site))
    return;
  block it{};
  const pointer_check verdict = check_release(state, user, claimed, checkpoint::release, site, it);
  if (verdict == pointer_check::foreign) return state.underlying.free(pointer_at<void>(user));
  if (verdict != pointer_check::refused) retire(state, slot, it, verdict, site);
}

HOOKCHECK_DETAIL_GUARD_END
