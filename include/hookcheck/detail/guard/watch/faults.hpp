// Telling a fault on a guard page from any other, which is passed on.
#pragma once

#include "../../arch/registers.hpp"
#include "../locks.hpp"
#include "../report/report.hpp"
#include "pages.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Whether `where` lies in pages that the guard has closed.
[[gnu::noinline, gnu::cold]] inline bool explain_fault(process_state& state, address where,
                                                       evidence& found) {
  const stop_the_world pause{state, 10000};  // the fault may have come with a lock held
  if (!pause.holds()) return false;
  const large_entry freed = find_in_quarantine(state, [=](const block& it) {
    return it.store == backing::pages && where >= it.base &&
           where < guard_page_of(it) + page_size();
  });
  if (freed.it.user != 0) {
    found = evidence_of(violation_kind::use_after_free, freed.it, where);
    found.freed_at = freed.freed_at;
    return true;
  }
  const address user = state.shadow.previous_block(where, reach_of(state));
  if (user == 0 || !can_read_byte(user - header_size)) return false;
  const block it = find_block(state, user).it;
  found = evidence_of(violation_kind::overflow, it, where);
  return it.store == backing::pages && where - guard_page_of(it) < page_size();
}

[[gnu::noinline, gnu::cold]] inline void pass_fault_on(const struct sigaction& next, int number,
                                                       siginfo_t* info, void* context) {
  if (address_of(next.sa_handler) == 1 && was_sent(info)) return;  // ignored
  if (!has_handler(next) || is_one_shot(next)) {
    const struct sigaction by_default {};
    set_action(number, &by_default, nullptr);
  }
  if (has_handler(next)) {
    call_handler(next, number, info, context);
  } else if (was_sent(info)) {
    static_cast<void>(::raise(number));  // a real fault simply comes again
  }
}

[[gnu::noinline, gnu::cold]] inline void handle_fault(std::size_t level, int number,
                                                      siginfo_t* info, void* context) {
  process_state& state = *load(anchor);
  evidence found;
  if (!was_sent(info) && explain_fault(state, address_of(info->si_addr), found)) {
    found.when = occasion::access;
    found.found_at = interruption_of(context).instruction;
    report(state, found);
    std::abort();  // the instruction cannot be completed
  }
  pass_fault_on(state.faults.displaced[level], number, info, context);
}

/// Puts the guard's handler first, again if need be: runtimes and network libraries overwrite it.
inline void watch_faults(process_state& state) {
  put_first(state.faults, entries_of<handle_fault>(), SIGSEGV,
            [](std::size_t /*level*/, const struct sigaction& /*present*/) {
              return placement::on_same_stack;
            });
}

HOOKCHECK_DETAIL_GUARD_END
