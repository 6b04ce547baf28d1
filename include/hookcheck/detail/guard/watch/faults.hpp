// Telling a fault on a guard page, or a watchpoint's trap, from any other.
#pragma once

#include "../../arch/registers.hpp"
#include "../locks.hpp"
#include "../report/report.hpp"
#include "pages.hpp"
#include "watchpoints.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// Whether `where` lies in pages that the guard has closed.
[[gnu::noinline]] inline bool explain_fault(process_state& state, address where, evidence& found) {
  const stop_the_world pause{state, 10000};  // the fault may have come with a lock held
  if (!pause.holds()) return false;
  const large_entry freed = find_in_quarantine(state, [=](const block& it) {
    return it.store == backing::pages && where >= it.base &&
           where < guard_page_of(it) + page_size();
  });
  if (freed.it.user != 0) {
    found = evidence_of_freed(violation_kind::use_after_free, freed, where);
    return true;
  }
  if (const address next = round_up(where + 1, page_size()); is_live(state.shadow.state_of(next))) {
    found = evidence_of(violation_kind::underflow, find_block(state, next).it, where);
    if (found.it.form == layout::wide_after_guard) return true;
  }
  const address user = state.shadow.previous_block(where, reach_of(state));
  if (user == 0) return false;
  const block it = find_block(state, user).it;
  found = evidence_of(violation_kind::overflow, it, where);
  return it.store == backing::pages && where - guard_page_of(it) < page_size();
}

/// Names the block no more, and never uses it again.
inline void mark_reported(process_state& state, address user) {
  state.shadow.change(user, is_live(state.shadow.state_of(user)) ? block_state::live_reported
                                                                 : block_state::freed_reported);
}

/// False if the fault is on no page of the guard's.
[[gnu::noinline]] inline bool handle_fault(process_state& state, address where, void* context) {
  evidence found;
  if (!explain_fault(state, where, found)) return false;
  const errno_keeper keeper;
  found.when = checkpoint::page_fault;
  found.access = access_of(context);
  found.found_at = interruption_of(context).instruction;
  report(state, found);
  const bool goes_on =
      state.keeps_going || load(state.fails_at_end) || is_ignored(state, found.kind);
  if (!goes_on || found.it.alignment == 0 || !open_pages(found.it)) std::abort();
  mark_reported(state, found.it.user);
  return true;
}

[[gnu::noinline]] inline void handle_trap(process_state& state, address where, void* context) {
  const errno_keeper keeper;
  evidence found;
  {
    const stop_the_world pause{state, 10000};
    const block it = block_around(state, where).it;
    // The trap waits while the signal is blocked, and the block may be gone by then.
    if (it.store != backing::pages || state.shadow.state_of(it.user) != block_state::live ||
        where < it.user + it.size)
      return;
    found = overflow_of(it);
    mark_reported(state, it.user);
  }
  found.damage.may_go_on = false;
  found.when = checkpoint::watchpoint;
  found.found_at = interruption_of(context).instruction;
  report(state, found);
}

/// The guard's client of the dispatcher.
inline bool handle_signal(const signal_event& event) {
  if (was_sent(event.info)) return false;
  process_state& state = *load(anchor);
  const address where = address_of(event.info->si_addr);
  if (event.number == SIGSEGV) return handle_fault(state, where, event.context);
  if (!is_watchpoint_trap(event.info)) return false;
  handle_trap(state, where, event.context);
  return true;
}

HOOKCHECK_DETAIL_COLD_GUARD_END
