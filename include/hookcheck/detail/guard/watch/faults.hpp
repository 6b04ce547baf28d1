// Telling a fault in a zone, or a watchpoint's trap, from any other.
#pragma once

#include "../../arch/registers.hpp"
#include "../blocks/zones.hpp"
#include "../endings.hpp"
#include "signals.hpp"
#include "watchpoints.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// Whether the guard has closed the page at `where`. It takes no lock, since a virtual machine has
/// faults of its own all the time.
inline bool is_closed_by_guard(const block& it, address where) {
  return it.user != 0 && has_zones(it.store) &&
         (where < it.home->open_begin || where >= it.home->open_end ||
          it.state() == block_state::unreadable ||
          (it.store == backing::closed_zones && it.state() == block_state::freed_reported));
}

/// A write that has run through the canary on its way is described by that.
[[gnu::noinline]] inline evidence explain_fault(process_state& state, const block& it,
                                                address where, access_kind access) {
  if (!is_live(it.state())) {
    const stop_the_world pause{state, attempts_per_second};  // the fault may have come under a lock
    return pause.holds() ? evidence_of_freed(state, violation_kind::use_after_free, it, where)
                         : evidence_of(violation_kind::use_after_free, it, where);
  }
  if (where < it.user) return evidence_of(violation_kind::underflow, it, where);
  return access != access_kind::read && is_tail_run_through(it)
             ? overflow_of(it)
             : evidence_of(violation_kind::overflow, it, where);
}

/// False if the fault is on no page of the guard's.
[[gnu::noinline]] inline bool handle_fault(process_state& state, address where, void* context) {
  const block it = block_near(state, where);
  if (!is_closed_by_guard(it, where)) return false;
  const errno_keeper keeper;
  // A jump into a zone would fault again however it is opened.
  if (interruption_of(context).instruction - where < 16) return false;
  if (it.state() != block_state::live_reported && it.state() != block_state::freed_reported) {
    evidence found = explain_fault(state, it, where, access_of(context));
    found.when = checkpoint::page_fault;
    found.access = access_of(context);
    found.found_at = interruption_of(context).instruction;
    found.context = context;
    report(state, found);
    const bool goes_on = state.keeps_going || load(state.tally.fails_at_end) ||
                         is_ignored(state, found.kind) || it.store == backing::zones;
    if (!goes_on) std::abort();
  }
  if (!open_zone(*it.home, where)) std::abort();
  mark_reported(it);
  return true;
}

[[gnu::noinline]] inline void handle_trap(process_state& state, address where, void* context) {
  const errno_keeper keeper;
  evidence found;
  {
    const stop_the_world pause{state, attempts_per_second};
    const block it = block_near(state, where);
    // The trap waits while the signal is blocked, and the block may be gone by then.
    if (it.store != backing::closed_zones || it.state() != block_state::live || where < it.end())
      return;
    found = overflow_of(it);
    mark_reported(it);
  }
  found.damage.may_go_on = false;
  found.when = checkpoint::watchpoint;
  found.found_at = interruption_of(context).instruction;
  found.context = context;
  report(state, found);
}

/// A SIGSEGV that is sent to a thread which believes it blocked stays pending, as it would have.
inline bool keep_pending(const process_state& state, const signal_event& event) {
  if (event.context == nullptr || !believes_faults_blocked(state)) return false;
  sigaddset(&static_cast<ucontext_t*>(event.context)->uc_sigmask, SIGSEGV);
  send_on_return(SIGSEGV, event.info);
  return true;
}

/// Returns whether the process is to live on. The check at SIGTERM of `--crash` does all this too.
inline bool handle_termination(process_state& state) {
  if (load(state.signals->termination) != nullptr) return false;
  // A handler that was set unseen takes us for its predecessor, and had none.
  if (state.signals->level_of(address_of(action_of(SIGTERM).sa_handler)) == chain_levels)
    return true;
  call_on_spare_stack([&] { sweep_at_end(state, checkpoint::signal, 0, SIGTERM); });
  return false;
}

/// For SIGSEGV and SIGABRT. A virtual machine's handler may take a fault for part of its work.
inline void before_fatal_signal(process_state& state, const signal_event& event) {
  if (const borrower_calls* borrower = load(state.borrower))
    borrower->at_fatal_signal(event.number);
  if (!load(state.failure.is_pending)) return;
  const errno_keeper keeper;
  const struct sigaction earlier = event.earlier.alone();
  if (!has_handler(earlier) || only_prints(earlier)) list_failed_request(state);
}

/// The guard's client of the dispatcher.
inline bool handle_signal(const signal_event& event) {
  process_state& state = *load(anchor);
  if (event.number == SIGTERM) return handle_termination(state);
  const bool is_sent = was_sent(event.info);
  const address where = is_sent ? 0 : address_of(event.info->si_addr);
  if (is_watchpoint_trap(event.info)) {
    handle_trap(state, where, event.context);
    return true;
  }
  if (event.number == SIGSEGV &&
      (is_sent ? keep_pending(state, event) : handle_fault(state, where, event.context)))
    return true;
  if ((event.number == SIGSEGV || event.number == SIGABRT) && load(state.takes_aborts) &&
      !load(state.has_aborted))
    before_fatal_signal(state, event);
  return false;
}

HOOKCHECK_DETAIL_COLD_GUARD_END
