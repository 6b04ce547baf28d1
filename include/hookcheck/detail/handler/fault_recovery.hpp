// Working in a process that has crashed, where any step may fault or block for ever.
#pragma once

#include <signal.h>
#include <sys/syscall.h>
#include <time.h>

#include "../sys/readable.hpp"
#include "state.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Queues the signal for this thread, with its details where the kernel allows that.
inline void send_again(int number, siginfo_t* info) {
  const long process = current_process();
  const long thread = current_thread();
  if (info == nullptr || ::syscall(SYS_rt_tgsigqueueinfo, process, thread, long{number}, info) != 0)
    ::syscall(SYS_tgkill, process, thread, long{number});
}

inline void block_signal(int number) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, number);
  ::pthread_sigmask(SIG_BLOCK, &one, nullptr);
}

/// Not if another thread has mapped the page meanwhile, or if it was not the instruction's doing.
inline bool will_fault_again(int number, const siginfo_t& info) {
  if (info.si_code == SI_KERNEL || number == SIGBUS) return false;
  return number != SIGSEGV || !can_read_byte(address_of(info.si_addr));
}

/// Makes the signal come again once this handler returns. A fault is forged only where it must be,
/// since emulators take none; and so never under Valgrind.
inline void repeat_on_return(const crash_state& state, int number, siginfo_t* info) {
  if (!was_sent(info) && (state.under_valgrind || will_fault_again(number, *info))) return;
  block_signal(number);
  send_again(number, info);
}

/// For a thread that has faulted too, or wants to exit. It then lets the reporter's signal go
/// first, so that the next handler and the core file tell of the same fault as the report.
inline void wait_for_report(const crash_state& state) {
  if (is_of_this_process(load(state.has_reported))) return;
  const timespec pause{0, 10000000};
  for (int waited = 0, after = 0; waited < 2500 && after < 100; ++waited) {
    ::syscall(SYS_nanosleep, &pause, nullptr);
    if (is_of_this_process(load(state.has_reported))) ++after;
  }
}

/// A timer that sends its signal to this thread. If the kernel refuses one, there is no time limit.
class thread_timer {
 public:
  explicit thread_timer(int number) {
    constexpr int to_thread = 4;  // SIGEV_THREAD_ID
    sigevent event{};
    event.sigev_notify = to_thread;
    event.sigev_signo = number;
    event._sigev_un._tid = static_cast<pid_t>(current_thread());
    if (::syscall(SYS_timer_create, long{CLOCK_MONOTONIC}, &event, &id_) != 0) id_ = -1;
  }
  thread_timer(const thread_timer&) = delete;
  thread_timer& operator=(const thread_timer&) = delete;
  ~thread_timer() { ::syscall(SYS_timer_delete, long{id_}); }

  /// 0 stops it.
  void set(long seconds) const {
    const itimerspec limit{{0, 0}, {seconds, 0}};
    ::syscall(SYS_timer_settime, long{id_}, 0L, &limit, nullptr);
  }

 private:
  int id_ = -1;
};

/// While it lives, a fault of this thread or the end of a time limit only ends the present
/// `attempt`, and other threads that fault wait.
class shelter {
 public:
  shelter(crash_state& state, int number) : state_(state), number_(number) {
    sigset_t others;
    sigfillset(&others);
    ::pthread_sigmask(SIG_SETMASK, &others, &mask_);
    // An earlier handler may have raised the signal again.
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    const timespec at_once{};
    was_pending_ =
        ::syscall(SYS_rt_sigtimedwait, &one, &pending_, &at_once, long{_NSIG / 8}) == number;

    struct sigaction ours {};
    ours.sa_sigaction = on_signal;
    ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
    for (std::size_t index = 0; index < fatal_signal_count; ++index) {
      set_action(fatal_signals[index].number, &ours, &state.outside[index]);
      sigdelset(&others, fatal_signals[index].number);
    }
    ::pthread_sigmask(SIG_SETMASK, &others, nullptr);
    last_resort_.set(24);  // nothing else ends a wait for a dead file server
  }
  shelter(const shelter&) = delete;
  shelter& operator=(const shelter&) = delete;
  ~shelter() {
    for (std::size_t index = 0; index < fatal_signal_count; ++index)
      set_action(fatal_signals[index].number, &state_.outside[index], nullptr);
    if (was_pending_) sigaddset(&mask_, number_);
    ::pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
    if (was_pending_) send_again(number_, &pending_);
  }

  /// False if `work` faulted or ran out of time. It is then left where it was, with no clean-up.
  template <class Work>
  bool attempt(Work work, long seconds = 2) {
    return run([](void* it) { (*static_cast<Work*>(it))(); }, &work, seconds);
  }

  /// Calls `work` on a stack that is large enough, whatever this thread has left.
  template <class Work>
  void on_report_stack(Work work) {
    state_.work = [](void* it) { (*static_cast<Work*>(it))(); };
    state_.argument = &work;
    change_stack();
  }

 private:
  [[gnu::noinline]] bool run(void (*work)(void*), void* argument, long seconds) {
    volatile bool finished = false;
    if (sigsetjmp(state_.rescue, 1) == 0) {
      store(state_.can_rescue, true);
      patience_.set(seconds);
      work(argument);
      finished = true;
    }
    store(state_.can_rescue, false);
    patience_.set(0);
    return finished;
  }

  // Not `swapcontext`, of which AddressSanitizer warns.
  [[gnu::noinline]] void change_stack() {
    volatile bool is_back = false;
    ::getcontext(&state_.back);
    if (is_back) return;
    is_back = true;
    ::getcontext(&state_.on_report_stack);
    state_.on_report_stack.uc_stack = {state_.report_stack, 0, report_stack_size};
    state_.on_report_stack.uc_link = &state_.back;
    ::makecontext(&state_.on_report_stack, work_on_report_stack, 0);
    ::setcontext(&state_.on_report_stack);
  }

  static void work_on_report_stack() {
    // The kernel now takes the signal stack for free, and would put a new frame over the first.
    const stack_t none{nullptr, SS_DISABLE, 0};
    stack_t before{};
    ::syscall(SYS_sigaltstack, &none, &before);
    load(crash_anchor)->work(load(crash_anchor)->argument);
    ::syscall(SYS_sigaltstack, &before, nullptr);
  }

  static void on_signal(int number, siginfo_t* info, void* /*context*/) {
    crash_state& state = *load(crash_anchor);
    if (this_thread() == load(state.reporter)) {
      if (load(state.can_rescue)) siglongjmp(state.rescue, 1);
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
  int number_;
  sigset_t mask_{};
  siginfo_t pending_{};
  bool was_pending_ = false;
  thread_timer patience_{SIGBUS};
  thread_timer last_resort_{SIGKILL};
};

HOOKCHECK_DETAIL_END
