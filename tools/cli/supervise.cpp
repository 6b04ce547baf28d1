// `hookcheck run --error-exitcode`. The command stays as the program's parent, since the error may
// be in any process of the job, and that may end in any way.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cstdlib>
#include <cstring>
#include <hookcheck/detail/sys/error_mark.hpp>
#include <hookcheck/detail/sys/process.hpp>
#include <system_error>

#include "commands.hpp"

namespace {

using namespace hookcheck::detail;

[[noreturn]] void fail(const char* what) {
  throw std::system_error{errno, std::generic_category(), what};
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
    arena memory;
    std::memset(program_invocation_name, 0, read_file(memory, "/proc/self/cmdline").size());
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

/// Passes on the signals that `child` has not got by itself until it ends, and returns its wait
/// status.
int wait_for(pid_t child, const sigset_t& all, const signal_witness& witness) {
  for (int ending = 0;;) {
    siginfo_t info{};
    const int number = sigwaitinfo(&all, &info);
    if (waitpid(child, &ending, WNOHANG) == child) return ending;
    if (number <= 0 || (number == SIGCHLD && !was_sent(&info))) continue;
    const bool came_to_all = witness.has_got(number) && getpgid(child) == getpgrp();
    // A terminal sends its signals to both.
    if (came_to_all || !was_sent(&info) || info.si_pid == child) continue;
    info.si_code == SI_QUEUE ? sigqueue(child, number, info.si_value) : kill(child, number);
  }
}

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

  sigset_t all;
  sigfillset(&all);
  for (const int stop : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&all, stop);
  const sigset_t before = change_mask(SIG_BLOCK, all);
  const sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child < 0) fail("cannot fork");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(mark[0]);
    static_cast<void>(signal(SIGCHLD, on_child));
    change_mask(SIG_SETMASK, before);
    return;
  }
  const signal_witness witness;
  const int ending = wait_for(child, all, witness);
  witness.dismiss();
  struct stat facts {};
  if (fstat(mark[0], &facts) == 0 && (facts.st_mode & unmarked_mode) == 0) {
    mark_error(outer_mark.c_str());
    _exit(status);
  }
  end_as(ending);
}
