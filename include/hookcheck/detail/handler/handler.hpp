// The handler of fatal signals, and how it passes them on.
#pragma once

#include "report.hpp"
#include "signal_stack.hpp"

HOOKCHECK_DETAIL_BEGIN

/// What the report takes of the crashed thread's stack, before it moves to its own.
inline constexpr std::size_t stack_for_report = 3072;

/// Calls `report()` on the first thread that comes, and has the others wait for it.
template <class Report>
void on_first_thread(crash_state& state, Report report) {
  const std::uint64_t self = thread_key();
  std::uint64_t reporter = load(state.reporter);
  if (!is_of_this_process(reporter) &&
      __atomic_compare_exchange_n(&state.reporter, &reporter, self, false, __ATOMIC_ACQ_REL,
                                  __ATOMIC_ACQUIRE)) {
    if (has_stack_room(stack_for_report)) report();
    store(state.has_reported, self);
  } else if (reporter != self) {
    wait_for_report(state);
  }
}

[[gnu::noinline]] inline arrival arrival_of(int number, std::size_t level, const siginfo_t* info,
                                            void* context) {
  arrival it{0, number, level, interruption_of(context).instruction, 0, false};
  if (info == nullptr) return it;
  if (!was_sent(info)) it.fault = address_of(info->si_addr);
  if (number == SIGABRT || info->si_code != SI_TKILL || info->si_pid != process_id()) return it;
  // Had the interrupted code itself called `raise`, it would be just behind that system call.
  const saved_registers saved = registers_of(context);
  it.is_relayed = saved.last_fault != 0 && saved.last_system_call != it.instruction;
  if (it.is_relayed) it.fault = saved.last_fault;
  if (it.is_relayed) it.thread = thread_key();
  return it;
}

inline void report_once(crash_state& state, const arrival& came, const siginfo_t* info,
                        void* context) {
  on_first_thread(state, [&] { print_crash_report(state, came, info, context); });
}

[[gnu::noinline]] inline bool has_abort_frame(const crash_state& state, std::size_t depth) {
  raw_stack calls{};
  capture(calls, 0, depth);
  for (std::size_t index = 0; index < calls.size; ++index) {
    if (state.abort_code.holds_call(calls.at[index])) return true;
  }
  return false;
}

/// `abort` ends the process even if a handler returns. It is at most the third frame of a signal
/// that this thread has raised, and those have only just been pushed, so unwinding them is safe.
inline bool is_within_abort(const crash_state& state, const siginfo_t* info) {
  return (info == nullptr || (info->si_code == SI_TKILL && info->si_pid == process_id())) &&
         has_abort_frame(state, 3);
}

/// Whether this SIGSEGV is our doing: `abort` would have ended the process, but left no stack for
/// the kernel to call our handler, or for that to run.
[[gnu::noinline]] inline bool is_abort_without_room(const crash_state& state, const siginfo_t* info,
                                                    void* context) {
  const address stack = interruption_of(context).stack;
  if (was_sent(info) || stack == 0) return false;
  const bool was_handling =
      sigismember(&static_cast<ucontext_t*>(context)->uc_sigmask, SIGABRT) == 1;
  if (!was_handling && info->si_code != SI_KERNEL) return false;
  constexpr address largest_frame = 12 << 10;
  bool is_short = false;
  for (address depth = 0; depth <= largest_frame; depth += 4096)
    is_short = is_short || !can_read_byte(stack - depth);
  const struct sigaction alone = state.signals->behind(SIGABRT, action_of(SIGABRT));
  return is_short && !has_handler(alone) &&
         has_abort_frame(state, was_handling ? raw_stack::most : 3);
}

/// Whether a handler that has returned has left the process to die.
inline bool is_doomed(const crash_state& state, int number, const siginfo_t* info) {
  return is_pending(number) || signal_handler(number) == 0 ||
         (number == SIGABRT && is_within_abort(state, info));
}

/// For each way out of a process. A program's own handler may end it that way after a fault, and
/// another thread could make a success of a crash that is being reported.
[[gnu::noinline]] inline void report_before_exit(crash_state& state) {
  const errno_keeper keeper;
  const std::uint64_t reporter = load(state.reporter);
  if (is_of_this_process(reporter)) {
    if (reporter != thread_key()) wait_for_report(state);
    return;
  }
  const signal_in_handler pending = state.in_handler;
  if (pending.thread != thread_key() || object_list_lock{}.timed_out()) return;
  // The handler may have jumped back into the program long ago.
  if (is_called_from(64, [&](address at) { return at == pending.caller; }))
    report_once(state, pending.came, pending.info, pending.context);
}

/// The crash handler's client of the dispatcher.
[[gnu::noinline]] inline bool handle_crash(const signal_event& event) {
  const int number = event.number;
  if (!is_fatal_signal(number)) return false;
  crash_state& state = *load(crash_anchor);
  siginfo_t* const info = event.info;
  void* const context = event.context;
  const bool is_first_to_call = has_handler(event.earlier.alone()) && event.earlier.may_recover;
  // The earlier handler gets the signal when it comes again, with frames that can be unwound.
  if (is_first_to_call && call_on_larger_signal_stack(state, context, [] {})) {
    const errno_keeper keeper;
    repeat_on_return(state, number, info);
    return true;
  }
  const arrival came = arrival_of(number, event.level, info, context);
  if (is_first_to_call) {
    if (came.is_relayed) state.handed_on = came;
    const address caller = address_of(__builtin_return_address(0));
    const bool is_own_doing = !was_sent(info) || (info != nullptr && info->si_pid == process_id());
    if (is_own_doing) state.in_handler = {thread_key(), caller, came, info, context};
    call_earlier_handler(event);
    store(state.in_handler.thread, std::uint64_t{0});
  }
  const errno_keeper keeper;
  if (is_first_to_call && !is_doomed(state, number, info)) {
    if (!was_sent(info)) event.earlier.has_recovered = true;
    if (came.is_relayed) state.handed_on = {};
    return true;
  }
  if (number == SIGSEGV && is_abort_without_room(state, info, context)) {
    report_once(state, arrival_of(SIGABRT, 0, nullptr, context), nullptr, context);
    die_by(SIGABRT);
  }
  report_once(state, came, info, context);
  if (is_first_to_call) return true;
  // The earlier handler is not called but given the signal anew, so that it sees none of our
  // frames.
  step_aside(event);
  leave_signal_stack(state, context);
  if (is_guards_abort(state, number)) silence_backtrace_printer(SIGABRT);
  repeat_on_return(state, number, info);
  return true;
}

HOOKCHECK_DETAIL_END
