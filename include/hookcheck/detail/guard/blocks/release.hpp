// Checking a block as it is freed.
#pragma once

#include "../thread_records.hpp"
#include "../watch/watchpoints.hpp"
#include "allocate.hpp"
#include "foreign.hpp"
#include "other_operators.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline bool agrees(const release_call& claimed, const block& it) {
  return claimed.from == it.api() && (claimed.size == not_given || claimed.size == it.size) &&
         (claimed.alignment == not_given ||
          larger(claimed.alignment, least_alignment) == it.alignment);
}

enum class pointer_check : unsigned char {
  sound,
  damaged,    ///< reported, or lost; its memory is not to be used again
  idle,       ///< sound, but a request has its address, so it must not be resized where it is
  in_flight,  ///< reported; it stays as it is while MPI has it
  foreign,    ///< belongs to the underlying allocator
  refused,    ///< reported; not a live block
};

[[gnu::noinline, gnu::cold]] inline void report_at_release(process_state& state, const block& it,
                                                           bool is_whole, release_call claimed,
                                                           checkpoint when, address site) {
  evidence found = evidence_of(violation_kind::mismatched_free, it, it.user);
  if (!is_whole) {
    const stop_the_world pause{state};
    const private_access access;
    if (state_in(load(*it.cell)) != block_state::live) return;  // another thread has named it
    found = diagnose(state, it);
  }
  found.claimed = claimed;
  found.when = when;
  found.found_at = site;
  if (found.it.user == it.user) found.freed_at = site;
  report(state, found);
}

/// Checks a pointer that the program is giving up, and reports what is wrong. Fills `it` for a
/// block that is sound or damaged.
[[gnu::noinline]] inline pointer_check check_release(process_state& state, address user,
                                                     release_call claimed, checkpoint when,
                                                     address site, block& it) {
  it = block_near(state, user);
  if (it.user != user || !(is_live(it.state()) || it.state() == block_state::lost)) {
    it = {};
    return check_foreign_pointer(state, user, claimed, when, site) ? pointer_check::foreign
                                                                   : pointer_check::refused;
  }
  if (it.state() != block_state::live) {
    if (lent_field.in(it.seen) != 0) state.borrower->take_back(it, claimed, when, site);
    return pointer_check::damaged;
  }
  bool is_whole = false;
  {
    const private_access access;
    is_whole = has_whole_canaries(it);
  }
  if (!is_whole || !(agrees(claimed, it) || other_operators_explain(state, it, claimed.from)))
    report_at_release(state, it, is_whole, claimed, when, site);
  if (!is_whole) return pointer_check::damaged;
  const loan_status loan = lent_field.in(it.seen) == 0
                               ? loan_status::none
                               : state.borrower->take_back(it, claimed, when, site);
  return loan == loan_status::none   ? pointer_check::sound
         : loan == loan_status::idle ? pointer_check::idle
                                     : pointer_check::in_flight;
}

/// Whether a damaged block is to be used again. Its canaries then are whole.
[[gnu::noinline, gnu::cold]] inline bool mend(process_state& state, const block& it) {
  if (it.state() == block_state::lost) return false;
  if (keeps_damaged(state, it)) {
    change_state(it, block_state::freed_reported);
    return false;
  }
  write_canaries(it);
  return true;
}

/// Ends the life of a block that `check_release` found sound or damaged. `stack` is that of `site`,
/// if it has been taken.
[[gnu::noinline]] inline void retire(process_state& state, thread_slot& slot, const block& it,
                                     pointer_check verdict, address site, stack_id stack = 0) {
  thread_record* mine = record_of(state, slot);
  mine != nullptr ? count_release(*mine, it.size) : count_release(state, it.size);
  if (it.store == backing::closed_zones && state.watch.armed != 0) clear_watchpoint(state, it.user);
  tell_freed(it, state.under_memcheck);
  if (verdict == pointer_check::damaged && !mend(state, it)) return;
  if (verdict == pointer_check::in_flight && state.borrower->keep_block(it)) return;
  if (mine == nullptr) return skip_quarantine(state, it);
  if (stack == 0) {
    const stored_stack* made_by = state.stacks.find(it.stack());
    const bool has_stack =
        it.size >= least_with_stack || (made_by != nullptr && made_by->calls.size > 1);
    stack = has_stack ? stack_at(*mine, site) : number_of_site(state, site);
  }
  quarantine_large(*mine, it, stack);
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
