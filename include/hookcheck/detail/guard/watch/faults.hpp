// Telling a fault on a guard page, or a watchpoint's trap, from any other, which is passed on.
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

[[gnu::noinline]] inline void pass_fault_on(const struct sigaction& next, int number,
                                            siginfo_t* info, void* context) {
  if (address_of(next.sa_handler) == 1 && was_sent(info)) return;  // ignored
  if (!has_handler(next) || is_one_shot(next)) {
    const struct sigaction by_default {};
    set_action(number, &by_default, nullptr);
  }
  if (has_handler(next)) {
    call_handler(next, number, info, context);
  } else if (was_sent(info) || number == SIGTRAP) {
    static_cast<void>(::raise(number));  // a real fault simply comes again
  }
}

/// Names the block no more, and never uses it again.
inline void mark_reported(process_state& state, address user) {
  state.shadow.change(user, is_live(state.shadow.state_of(user)) ? block_state::live_reported
                                                                 : block_state::freed_reported);
}

[[gnu::noinline]] inline void handle_fault(std::size_t level, int number, siginfo_t* info,
                                           void* context) {
  process_state& state = *load(anchor);
  evidence found;
  if (was_sent(info) || !explain_fault(state, address_of(info->si_addr), found))
    return pass_fault_on(state.faults.displaced[level], number, info, context);
  const errno_keeper keeper;
  found.when = occasion::page_fault;
  found.access = access_of(context);
  found.found_at = interruption_of(context).instruction;
  report(state, found);
  const bool goes_on = state.keeps_going || is_ignored(state, found.kind);
  if (!goes_on || found.it.alignment == 0 || !open_pages(found.it)) std::abort();
  mark_reported(state, found.it.user);
}

[[gnu::noinline]] inline void handle_trap(std::size_t level, int number, siginfo_t* info,
                                          void* context) {
  process_state& state = *load(anchor);
  if (!is_watchpoint_trap(info))
    return pass_fault_on(state.traps.displaced[level], number, info, context);
  const errno_keeper keeper;
  const address where = address_of(info->si_addr);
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
  found.may_go_on = false;
  found.when = occasion::watchpoint;
  found.found_at = interruption_of(context).instruction;
  report(state, found);
}

/// Puts the guard's handlers first, again if need be: runtimes and network libraries overwrite
/// them.
inline void watch_faults(process_state& state) {
  const auto always = [](std::size_t /*level*/, const struct sigaction& /*present*/) {
    return placement::on_same_stack;
  };
  put_first(state.faults, entries_of<handle_fault>(), SIGSEGV, always);
  if (load(state.watch.count) != 0)
    put_first(state.traps, entries_of<handle_trap>(), SIGTRAP, always);
}

HOOKCHECK_DETAIL_COLD_GUARD_END
