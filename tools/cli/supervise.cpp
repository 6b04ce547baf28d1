// `hookcheck run --error-exitcode`. The command stays as the program's parent, since the error may
// be in any process of the job, and that may end in any way.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <cstdlib>
#include <cstring>
#include <hookcheck/detail/sys/error_mark.hpp>
#include <hookcheck/detail/sys/process.hpp>
#include <system_error>
#include <utility>

#include "commands.hpp"

namespace {

using namespace hookcheck::detail;

[[noreturn]] void fail(const char* what) {
  throw std::system_error{errno, std::generic_category(), what};
}

/// What `ps` shows and `pkill -f` matches. It is cut to the length of the present one.
void set_title(text title) {
  arena memory;
  const std::size_t room = read_file(memory, "/proc/self/cmdline").size();
  if (room == 0) return;
  std::memset(program_invocation_name, 0, room);
  title.copy(program_invocation_name, room - 1);
}

/// A signal does not say whether it was sent to us alone, or to the program too: to the process
/// group, as by `mpirun` and `timeout`, or to each process of the job, as by Slurm. So a second
/// child stands by, with all signals blocked. What has reached it has reached the program.
class signal_witness : pinned {
 public:
  signal_witness() {
    int ends[2] = {};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
    process_ = fork();
    if (process_ == 0) stand_by(ends[1], ends[0]);
    close(ends[1]);
    socket_ = ends[0];
  }

  /// False too if there is no witness.
  bool has_got(int number) const {
    char has_it = 0;
    return send(socket_, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
           recv(socket_, &has_it, 1, 0) == 1 && has_it != 0;
  }

  void dismiss() const {
    if (process_ > 0 && kill(process_, SIGKILL) == 0) waitpid(process_, nullptr, 0);
  }

 private:
  [[noreturn]] static void stand_by(int socket, int other_end) {
    for (const int unused : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, other_end}) {
      if (unused != socket) close(unused);
    }
    // What picks the command by its name, and so not the program, must not pick the witness.
    prctl(PR_SET_NAME, "signal-witness");
    set_title("");
    for (int number = 0; recv(socket, &number, sizeof number, MSG_WAITALL) > 0;) {
      const sigset_t wanted = only_signal(number);
      const timespec round_of_processes{0, 100000000};
      const char has_it = sigtimedwait(&wanted, nullptr, &round_of_processes) == number ? 1 : 0;
      send(socket, &has_it, 1, MSG_NOSIGNAL);
    }
    _exit(0);
  }

  pid_t process_ = -1;
  int socket_ = -1;
};

bool is_error_mark(const siginfo_t& info) {
  return info.si_signo == SIGCONT && info.si_code == SI_QUEUE &&
         info.si_value.sival_int == error_mark_value;
}

void send_on(pid_t process, const siginfo_t& info) {
  if (info.si_code == SI_QUEUE) {
    sigqueue(process, info.si_signo, info.si_value);
  } else {
    kill(process, info.si_signo);
  }
}

sigset_t all_signals() {
  sigset_t all;
  sigfillset(&all);
  return all;
}

/// Stands between the program and its parent, so that each gets the other's signals once. All
/// signals must be blocked.
class supervisor : pinned {
 public:
  supervisor(pid_t child, int mark) : child_(child), mark_(mark) {}

  /// Returns the program's wait status.
  int wait_for_program() {
    const signal_witness witness;
    const sigset_t all = all_signals();
    siginfo_t info{};
    while (!has_ended_) {
      if (sigwaitinfo(&all, &info) <= 0) continue;
      reap();
      pass_on(info, witness);
      if (stop_signal_ != 0 && is_stopped_) stop_too();
    }
    while (sigtimedwait(&all, &info, &no_time) > 0) pass_on(info, witness);
    witness.dismiss();
    return ending_;
  }

  /// For the processes that the program has left in our process group, which a daemon leaves. A
  /// signal ends the wait. False if any is still at work.
  bool wait_for_background(long seconds) {
    const sigset_t all = all_signals();
    const timespec moment{0, 20000000};
    for (const long limit = milliseconds_now() + 1000 * seconds; !has_error();) {
      const pid_t ended = waitpid(0, nullptr, WNOHANG);
      siginfo_t info{};
      const int number = sigtimedwait(&all, &info, ended == 0 ? &moment : &no_time);
      is_marked_ = is_marked_ || (number > 0 && is_error_mark(info));
      if (ended < 0 && number < 0) break;
      const bool is_told_to_end =
          number > 0 && number != SIGCHLD && number != SIGCONT && number != SIGWINCH;
      if (is_told_to_end || milliseconds_now() > limit) return ended < 0;
    }
    return true;
  }

  bool has_error() const {
    struct stat facts {};
    return is_marked_ || (fstat(mark_, &facts) == 0 && (facts.st_mode & unmarked_mode) == 0);
  }

 private:
  static constexpr timespec no_time{};

  /// The job's orphans are our children too.
  void reap() {
    int status = 0;
    for (pid_t which = 0; (which = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
      if (which != child_) continue;
      is_stopped_ = WIFSTOPPED(status);
      has_ended_ = WIFEXITED(status) || WIFSIGNALED(status);
      ending_ = status;
    }
  }

  void pass_on(const siginfo_t& info, const signal_witness& witness) {
    const int number = info.si_signo;
    is_marked_ = is_marked_ || is_error_mark(info);
    if (is_error_mark(info) || (number == SIGCHLD && !was_sent(&info))) return;
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) stop_signal_ = number;
    if (number == SIGCONT) stop_signal_ = 0;
    const bool is_from_program = was_sent(&info) && info.si_pid == child_;
    if (has_ended_ && !is_from_program) return;
    const bool came_to_group = witness.has_got(number);
    if (is_from_program) {
      if (!came_to_group) send_on(getppid(), info);
      return;
    }
    // A program that has left the group is not meant by the terminal's signals.
    const bool is_dealt_with = came_to_group && (!was_sent(&info) || getpgid(child_) == getpgrp());
    if (!is_dealt_with) send_on(child_, info);
  }

  /// A shell waits for us, and not for the program.
  void stop_too() {
    const sigset_t stop = only_signal(stop_signal_);
    static_cast<void>(raise(std::exchange(stop_signal_, 0)));
    change_mask(SIG_UNBLOCK, stop);
    change_mask(SIG_BLOCK, stop);
  }

  pid_t child_;
  int mark_;
  int ending_ = 0;
  int stop_signal_ = 0;  ///< that we were sent, and have not yet obeyed
  bool is_stopped_ = false;
  bool has_ended_ = false;
  bool is_marked_ = false;
};

/// Timers outlive `exec` and not `fork`, and they are meant for the program.
class inherited_timers {
 public:
  inherited_timers() {
    const itimerval none{};
    for (timer& each : timers_) setitimer(each.which, &none, &each.left);
  }

  void start_again() const {
    for (const timer& each : timers_) setitimer(each.which, &each.left, nullptr);
  }

 private:
  struct timer {
    decltype(ITIMER_REAL) which;
    itimerval left;
  };
  timer timers_[3] = {{ITIMER_REAL, {}}, {ITIMER_VIRTUAL, {}}, {ITIMER_PROF, {}}};
};

[[noreturn]] void end_as(int ending) {
  if (WIFEXITED(ending)) _exit(WEXITSTATUS(ending));
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  static_cast<void>(signal(WTERMSIG(ending), SIG_DFL));
  change_mask(SIG_UNBLOCK, only_signal(WTERMSIG(ending)));
  static_cast<void>(raise(WTERMSIG(ending)));
  _exit(128 + WTERMSIG(ending));
}

}  // namespace

void supervise(int status) {
  int mark[2] = {};
  if (pipe2(mark, O_CLOEXEC) != 0 || fchmod(mark[0], unmarked_mode) != 0)
    fail("cannot make a pipe");
  close(mark[1]);
  const std::string path = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(mark[0]);
  if (access(path.c_str(), F_OK) != 0) fail("--error-exitcode needs /proc");
  const std::string outer_mark{variable(error_mark_variable)};
  setenv(error_mark_variable, path.c_str(), 1);

  const sigset_t before = change_mask(SIG_BLOCK, all_signals());
  const sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
  const inherited_timers timers;
  constexpr int become_reaper = 36;  // PR_SET_CHILD_SUBREAPER, which old headers lack
  prctl(become_reaper, 1L);
  const pid_t child = fork();
  if (child < 0) fail("cannot fork");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(mark[0]);
    static_cast<void>(signal(SIGCHLD, on_child));
    timers.start_again();
    change_mask(SIG_SETMASK, before);
    return;
  }
  // What picks the program by its arguments must not pick us too, or it would get the signal twice.
  set_title("hookcheck");
  supervisor job{child, mark[0]};
  const int ending = job.wait_for_program();
  constexpr long background_seconds = 10;
  if (WIFEXITED(ending) && !job.wait_for_background(background_seconds))
    complain("the job has left processes at work; their errors will not count for the exit status");
  if (!job.has_error()) end_as(ending);
  mark_error(outer_mark.c_str());
  _exit(status);
}
