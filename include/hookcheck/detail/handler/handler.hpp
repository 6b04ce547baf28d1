// The handler of fatal signals, and how it passes them on.
#pragma once

#include "report.hpp"

HOOKCHECK_DETAIL_BEGIN

inline void report_once(crash_state& state, int number, const siginfo_t* info, void* context) {
  const std::uint64_t self = this_thread();
  std::uint64_t reporter = load(state.reporter);
  if (!is_of_this_process(reporter) &&
      __atomic_compare_exchange_n(&state.reporter, &reporter, self, false, __ATOMIC_ACQ_REL,
                                  __ATOMIC_ACQUIRE)) {
    print_crash_report(state, number, info, context);
    store(state.has_reported, self);
  } else if (reporter != self) {
    wait_for_report(state);
  }
}

/// `abort` ends the process even if a handler returns. It is at most the third frame of a signal
/// that this thread has raised, and those have only just been pushed, so unwinding them is safe.
inline bool is_within_abort(const crash_state& state, const siginfo_t* info) {
  if (info != nullptr && (info->si_code != SI_TKILL || info->si_pid != process_id())) return false;
  call_stack calls{};
  unwind(calls, 3);
  for (std::size_t index = 0; index < calls.size; ++index) {
    if (calls.instructions[index] > state.abort_begin &&
        calls.instructions[index] <= state.abort_end)
      return true;
  }
  return false;
}

/// Whether a handler that has returned has left the process to die.
inline bool is_doomed(const crash_state& state, int number, const siginfo_t* info) {
  return is_pending(number) || signal_handler(number) == 0 ||
         (number == SIGABRT && is_within_abort(state, info));
}

/// Not so if the program has restored our entry with `signal`, or calls it with the number alone.
inline bool has_details(const crash_state& state, int number, const siginfo_t* info) {
  struct sigaction present {};
  set_action(number, nullptr, &present);
  const bool is_plain =
      level_of(state.entries, present) < chain_levels && (present.sa_flags & SA_SIGINFO) == 0;
  return !is_plain && address_of(info) % alignof(siginfo_t) == 0 &&
         can_read_byte(address_of(info)) && info->si_signo == number;
}

inline void handle_crash(std::size_t level, int number, siginfo_t* info, void* context) {
  crash_state& state = *load(crash_anchor);
  const std::size_t index = index_of_signal(number);
  if (index == fatal_signal_count) return;  // the program has put our entry on another signal
  const struct sigaction earlier = displaced_action(state, index, level);
  const bool is_first_to_call = has_handler(earlier) && state.may_recover[index][level];
  if (is_first_to_call) {
    state.is_spent[index][level] = is_one_shot(earlier);
    call_handler(earlier, number, info, context);
  }
  const errno_keeper keeper;
  if (!has_details(state, number, info)) context = info = nullptr;
  if (is_first_to_call && !is_doomed(state, number, info)) return;
  report_once(state, number, info, context);
  if (is_first_to_call) return;
  // The earlier handler is not called but given the signal anew, so that it sees none of our
  // frames.
  set_action(number, &earlier, nullptr);
  repeat_on_return(state, number, info);
}

HOOKCHECK_DETAIL_END
