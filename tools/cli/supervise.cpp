// `hookcheck run --error-exitcode`. The command stays as the program's parent, since the error may
// be in any process of the job, and that may end in any way.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>
#include <hookcheck/detail/sys/error_mark.hpp>
#include <system_error>

#include "commands.hpp"

namespace {

using namespace hookcheck::detail;

/// Passes signals on until `child` ends, and returns its wait status.
int wait_for(pid_t child, const sigset_t& all) {
  for (int ending = 0;;) {
    siginfo_t info{};
    const int number = sigwaitinfo(&all, &info);
    if (waitpid(child, &ending, WNOHANG) == child) return ending;
    // A terminal sends its signals to both.
    if (number > 0 && was_sent(&info) && info.si_pid != child) kill(child, number);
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
  std::FILE* marks = std::tmpfile();
  if (marks == nullptr || fchmod(fileno(marks), S_IWUSR) != 0)
    throw std::system_error{errno, std::generic_category(), "cannot make a temporary file"};
  const std::string path =
      "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(fileno(marks));
  setenv(error_mark_variable, path.c_str(), 1);

  sigset_t all;
  sigfillset(&all);
  for (const int stop : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&all, stop);
  const sigset_t before = change_mask(SIG_BLOCK, all);
  const sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child < 0) throw std::system_error{errno, std::generic_category(), "cannot fork"};
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    static_cast<void>(std::fclose(marks));
    static_cast<void>(signal(SIGCHLD, on_child));
    change_mask(SIG_SETMASK, before);
    return;
  }
  const int ending = wait_for(child, all);
  if (lseek(fileno(marks), 0, SEEK_END) > 0) _exit(status);
  end_as(ending);
}
