// Working in a process that has crashed, where any step may fault or block for ever.
#pragma once

#include "state.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Not if another thread has mapped the page meanwhile, or if it was not the instruction's doing.
inline bool will_fault_again(int number, const siginfo_t& info) {
  if (info.si_code == SI_KERNEL || number == SIGBUS) return false;
  return number != SIGSEGV || !can_read_byte(address_of(info.si_addr));
}

/// Makes the signal come again once this handler returns. A fault is forged only where it must be,
/// since emulators take none.
inline void repeat_on_return(const crash_state& state, int number, siginfo_t* info) {
  if (!was_sent(info) && (state.is_emulated || will_fault_again(number, *info))) return;
  send_on_return(number, info);
}

/// For when no handler could run any more.
inline void die_by(int number) {
  const struct sigaction standard {};
  set_action(number, &standard, nullptr);
  change_mask(SIG_UNBLOCK, only_signal(number));
  send_again(number, nullptr);
}

/// For a thread that has faulted too, or wants to exit. It then lets the reporter's signal go
/// first, so that the next handler and the core file tell of the same fault as the report.
inline void wait_for_report(const crash_state& state) {
  if (is_of_this_process(load(state.has_reported))) return;

  for (int waited = 0, after = 0; waited < (25 + 2 * reader_seconds) * 100 && after < 100;
       ++waited) {
    sleep_for(10000000);
    if (is_of_this_process(load(state.has_reported))) ++after;
  }
}

/// While it lives, a fault of this thread or the end of a time limit only ends the present
/// `attempt`, and other threads that fault wait.
class fault_recovery : pinned {
 public:
  fault_recovery(crash_state& state, int number) : state_(state) {
    number_ = number;
    int before = 0;  // for good: a cancellation would let the process outlive its crash
    ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    sigset_t others;
    sigfillset(&others);
    mask_ = change_mask(SIG_SETMASK, others);
    // An earlier handler may have raised the signal again.
    was_pending_ = take_pending(number, &pending_);

    struct sigaction ours {};
    ours.sa_sigaction = on_signal;
    ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
    for (std::size_t index = 0; index < fatal_signal_count; ++index) {
      set_action(fatal_signals[index].number, &ours, &state.outside[index]);
      sigdelset(&others, fatal_signals[index].number);
    }
    change_mask(SIG_SETMASK, others);
    last_resort_.set(24);  // nothing else ends a wait for a dead file server
  }
  ~fault_recovery() {
    for (std::size_t index = 0; index < fatal_signal_count; ++index)
      set_action(fatal_signals[index].number, &state_.outside[index], nullptr);
    if (was_pending_) sigaddset(&mask_, number_);
    change_mask(SIG_SETMASK, mask_);
    if (was_pending_) send_again(number_, &pending_);
  }

  /// False if `work` faulted or ran out of time. It is then left where it was, with no clean-up.
  template <class Work>
  bool attempt(Work work, long seconds = 2) {
    return run([](void* it) { (*static_cast<Work*>(it))(); }, &work, seconds);
  }

  /// Gives the process that much time from now on.
  void extend_life(long seconds) { last_resort_.set(seconds); }

  /// Calls `work` on a stack that is large enough, whatever this thread has left.
  template <class Work>
  void on_report_stack(Work work) {
    state_.report_stack.call(work);
  }

 private:
  [[gnu::noinline]] bool run(void (*work)(void*), void* argument, long seconds) {
    volatile bool finished = false;
    if (sigsetjmp(state_.rescue, 1) == 0) {
      store(state_.can_rescue, true);
      step_limit_.set(seconds);
      work(argument);
      finished = true;
    }
    store(state_.can_rescue, false);
    step_limit_.set(0);
    return finished;
  }

  static void on_signal(int number, siginfo_t* info, void* /*context*/) {
    crash_state& state = *load(crash_anchor);
    if (thread_key() == load(state.reporter)) {
      if (load(state.can_rescue)) siglongjmp(state.rescue, 1);
      if (!was_sent(info)) die_by(number_);  // our own stack has run out, and would again
      return;
    }
    const errno_keeper keeper;
    if (is_of_this_process(load(state.reporter))) {
      wait_for_report(state);
    } else {
      set_action(number, &state.outside[index_of_signal(number)],
                 nullptr);  // a child that was forked meanwhile
    }
    repeat_on_return(state, number, info);
  }

  crash_state& state_;
  static inline int number_ = 0;  ///< only one thread of a process ever reports
  sigset_t mask_{};
  siginfo_t pending_{};
  bool was_pending_ = false;
  thread_timer step_limit_{SIGBUS};
  thread_timer last_resort_{SIGKILL};
};

HOOKCHECK_DETAIL_END
