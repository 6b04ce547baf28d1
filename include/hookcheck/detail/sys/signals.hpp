// Signal actions, masks, stacks and timers.
#pragma once

#include <signal.h>

#include "threads.hpp"

HOOKCHECK_DETAIL_BEGIN

/// libc's own `sigaction`. A library may define that name, and ignore calls for its signals.
[[gnu::visibility("default")]] int set_action(int number, const struct sigaction* wanted,
                                              struct sigaction* present) __asm__("__sigaction");

/// Whether the signal came from `kill`, `raise` or the like, and not from an instruction.
inline bool was_sent(const siginfo_t* info) { return info == nullptr || info->si_code <= 0; }

/// Whether `action` runs code, and is neither the default nor to ignore the signal.
inline bool has_handler(const struct sigaction& action) {
  return address_of(action.sa_handler) > 1;
}

inline bool is_ignoring(const struct sigaction& action) {
  return address_of(action.sa_handler) == 1;
}

inline struct sigaction action_of(int number) {
  struct sigaction present {};
  set_action(number, nullptr, &present);
  return present;
}

inline bool is_one_shot(const struct sigaction& action) {
  return (static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) != 0;
}

inline void call_handler(const struct sigaction& action, int number, siginfo_t* info,
                         void* context) {
  if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(number, info, context);
  } else {
    action.sa_handler(number);
  }
}

/// What the kernel would call: 0 for the default action, 1 if the signal is ignored. Sanitizers
/// answer `sigaction` with the handler that the program believes it has.
inline address signal_handler(int number) {
  address action[8] = {};  // the kernel's record is shorter, and starts with the handler
  ::syscall(SYS_rt_sigaction, long{number}, nullptr, action, long{_NSIG / 8});
  return action[0];
}

/// "USR1" for `SIGUSR1`; null for a real-time signal.
inline const char* signal_abbreviation(int number) {
  // In the order of Linux on every CPU but Alpha, MIPS, PA-RISC and SPARC.
  static constexpr char names[][7] = {
      "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1", "SEGV",
      "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN", "TTOU",
      "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "IO",   "PWR",  "SYS"};
  return SIGUSR1 == 10 && number >= 1 && number <= SIGSYS ? names[number - 1] : nullptr;
}

inline sigset_t only_signal(int number) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, number);
  return one;
}

/// Returns the mask that this thread had. The guard redirects libc's calls for this.
inline sigset_t change_mask(int how, const sigset_t& signals) {
  sigset_t before{};
  ::syscall(SYS_rt_sigprocmask, long{how}, &signals, &before, long{_NSIG / 8});
  return before;
}

/// A signal is blocked while its handler runs, unless that has `SA_NODEFER`.
inline bool may_be_in_handler() {
  const sigset_t blocked = change_mask(SIG_BLOCK, {});
  for (int number = 1; number < _NSIG; ++number) {
    if (sigismember(&blocked, number) == 1 && signal_handler(number) > 1) return true;
  }
  return false;
}

inline bool is_blocked(int number) {
  const sigset_t blocked = change_mask(SIG_BLOCK, {});
  return sigismember(&blocked, number) == 1;
}

inline bool is_pending(int number) {
  sigset_t pending;
  ::sigpending(&pending);
  return sigismember(&pending, number) == 1;
}

/// Takes a blocked signal off the queue, if it is there.
inline bool take_pending(int number, siginfo_t* info) {
  const sigset_t one = only_signal(number);
  const timespec at_once{};
  return ::syscall(SYS_rt_sigtimedwait, &one, info, &at_once, long{_NSIG / 8}) == number;
}

/// Queues the signal for this thread, with its details where the kernel allows that.
inline void send_again(int number, siginfo_t* info) {
  const long process = process_id();
  const long thread = thread_id();
  if (info == nullptr || ::syscall(SYS_rt_tgsigqueueinfo, process, thread, long{number}, info) != 0)
    ::syscall(SYS_tgkill, process, thread, long{number});
}

inline constexpr stack_t no_signal_stack{nullptr, SS_DISABLE, 0};

inline stack_t signal_stack() {
  stack_t present{};
  ::syscall(SYS_sigaltstack, nullptr, &present);
  return present;
}

inline bool set_signal_stack(const stack_t& stack) {
  return ::syscall(SYS_sigaltstack, &stack, nullptr) == 0;
}

/// A timer that sends its signal to this thread. If the kernel refuses one, there is no time limit.
class thread_timer : pinned {
 public:
  explicit thread_timer(int number) {
    constexpr int to_thread = 4;  // SIGEV_THREAD_ID
    sigevent event{};
    event.sigev_notify = to_thread;
    event.sigev_signo = number;
    event._sigev_un._tid = static_cast<pid_t>(thread_id());
    if (::syscall(SYS_timer_create, long{CLOCK_MONOTONIC}, &event, &id_) != 0) id_ = -1;
  }
  ~thread_timer() { ::syscall(SYS_timer_delete, long{id_}); }

  /// 0 stops it.
  void set(long seconds) const {
    const itimerspec limit{{0, 0}, {seconds, 0}};
    ::syscall(SYS_timer_settime, long{id_}, 0L, &limit, nullptr);
  }

 private:
  int id_ = -1;
};

HOOKCHECK_DETAIL_END
