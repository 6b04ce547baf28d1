// Running another program so that the host cannot tell: no fork handler runs, no SIGCHLD comes, and
// `wait` finds no child. It takes no heap and no descriptor, and may be done in a signal handler.
#pragma once

#include <poll.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "elf.hpp"
#include "process.hpp"
#include "signals.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// libc's own `clone`. A sanitizer takes a call by the usual name for a fork.
[[gnu::visibility("default")]] int start_clone(int (*work)(void*), void* stack, int flags,
                                               void* argument, ...) __asm__("__clone");

inline bool is_executable_file(const char* path) {
  struct stat64 facts {};
  return ::stat64(path, &facts) == 0 && S_ISREG(facts.st_mode) && can_access(path, X_OK);
}

/// The file that `execvp` would start for `name`, or empty. A zero follows it.
inline text search_path(arena& memory, text name, bool takes_relative_folders = true) {
  if (contains(name, "/")) return copy(memory, name);
  // With one more colon, an empty last folder is seen too.
  text rest = format(memory, "{}:", {is_set("PATH") ? variable("PATH") : "/bin:/usr/bin"});
  while (!rest.empty()) {
    const text folder = take_until(rest, ":");
    const text path = format(memory, "{}/{}", {folder.empty() ? "." : folder, name});
    if ((takes_relative_folders || starts_with(path, "/")) && is_executable_file(path.data()))
      return path;
  }
  return {};
}

/// A program that we start ourselves. A set-uid program finds none.
inline text find_program(arena& memory, text name) {
  if (is_privileged() || auxiliary_value(AT_SECURE) != 0) return {};
  return search_path(memory, name, false);
}

/// What the three processes share. An emulator turns a `vfork` into a `fork`, so this is a shared
/// mapping.
struct child_run {
  const char* const* arguments;
  const char* const* variables;
  long deadline;
  int pipe[2];
  bool has_succeeded;
  std::size_t size;
  char output[512 << 10];
  alignas(16) char stacks[2][32 << 10];
};

inline int become_program(void* shared) {
  const child_run& run = *static_cast<child_run*>(shared);
  const std::uint64_t no_signals[2] = {};
  ::syscall(SYS_setpgid, 0L, 0L);  // so that what a wrapper script starts can be ended too
  ::syscall(SYS_prctl, long{PR_SET_PDEATHSIG}, long{SIGKILL}, 0L, 0L, 0L);
  ::syscall(SYS_dup3, long{run.pipe[1]}, 1L, 0L);
  ::syscall(SYS_rt_sigprocmask, long{SIG_SETMASK}, no_signals, nullptr, long{_NSIG / 8});
  ::syscall(SYS_execve, run.arguments[0], run.arguments, run.variables);
  return 127;
}

/// Leaves this new process none of the host's handlers and descriptors, and no core file.
inline void forget_host() {
  const std::uint64_t zeros[8] = {};
  for (long number = 1; number < _NSIG; ++number)
    ::syscall(SYS_rt_sigaction, number, zeros, nullptr, long{_NSIG / 8});
  const rlimit none{};
  ::setrlimit(RLIMIT_CORE, &none);
  ::syscall(SYS_prctl, long{PR_SET_PDEATHSIG}, long{SIGKILL}, 0L, 0L, 0L);
  for (long descriptor = 0; descriptor < 1024; ++descriptor) ::syscall(SYS_close, descriptor);
  for (int count = 0; count < 3; ++count)
    ::syscall(SYS_openat, long{AT_FDCWD}, "/dev/null", long{O_RDWR});
}

/// Whether the output came to its end in time.
inline bool collect_output(child_run& run) {
  while (run.size < sizeof run.output) {
    const long left = run.deadline - milliseconds_now();
    timespec limit{left / 1000, left % 1000 * 1000000};
    pollfd ready{run.pipe[0], POLLIN, 0};
    if (left <= 0 || ::syscall(SYS_ppoll, &ready, 1L, &limit, nullptr, 0L) <= 0) break;
    const long got =
        ::syscall(SYS_read, long{ready.fd}, run.output + run.size, sizeof run.output - run.size);
    if (got <= 0) return got == 0;
    run.size += static_cast<std::size_t>(got);
  }
  return false;
}

/// `execve` makes the end of any process send SIGCHLD. So the program is the child of this
/// go-between, which ends with no signal.
inline int watch_program(void* shared) {
  child_run& run = *static_cast<child_run*>(shared);
  forget_host();
  const thread_timer last_resort{SIGKILL};  // `execve` may wait for a dead file server
  last_resort.set((run.deadline - milliseconds_now()) / 1000 + 2);
  if (::syscall(SYS_pipe2, run.pipe, long{O_CLOEXEC}) != 0) return 0;
  const long child = start_clone(become_program, run.stacks[0] + sizeof run.stacks[0],
                                 CLONE_VM | CLONE_VFORK | SIGCHLD, &run);
  if (child <= 0) return 0;
  ::syscall(SYS_close, long{run.pipe[1]});
  const bool is_whole = collect_output(run);
  // A script may have ended, and left what it started with the pipe open.
  if (!is_whole) ::syscall(SYS_kill, -child, long{SIGKILL});
  int status = -1;
  while (::syscall(SYS_wait4, child, &status, long{WNOHANG}, nullptr) == 0) {
    if (milliseconds_now() > run.deadline) ::syscall(SYS_kill, -child, long{SIGKILL});
    sleep_for(200000);
  }
  run.has_succeeded = is_whole && status == 0;
  // At any other end, Memcheck would sum up the heap of this process too.
  siginfo_t queued{};
  queued.si_code = SI_QUEUE;
  ::syscall(SYS_rt_sigqueueinfo, process_id(), long{SIGKILL}, &queued);
  return 0;
}

/// Before 2.25, glibc's `clone` sets the thread's cached ids to -1 in a child that shares its
/// memory, and `raise` then fails in the parent. This puts them back.
class cached_ids_keeper : pinned {
 public:
  cached_ids_keeper() {
    const long process = process_id();
    const long thread = thread_id();
    for (int* each = first_; each != first_ + 200 && tid_ == nullptr; ++each) {
      if (each[0] == thread && (each[1] == process || each[1] == 0)) tid_ = each;
    }
    if (tid_ != nullptr) std::memcpy(before_, tid_, sizeof before_);
  }
  ~cached_ids_keeper() {
    if (tid_ != nullptr && *tid_ == -1) std::memcpy(tid_, before_, sizeof before_);
  }

 private:
  int* first_ = pointer_at<int>(static_cast<address>(::pthread_self()));
  int* tid_ = nullptr;
  int before_[2] = {};
};

/// What the program `arguments[0]` prints; empty if it fails, or has not ended at `deadline`, which
/// is a time of `milliseconds_now`. `arguments` ends in null. Of the environment it gets the two
/// search paths.
inline text output_of(arena& memory, const char* const* arguments, long deadline) {
  const errno_keeper keeper;
  const char* variables[4] = {"LC_ALL=C"};
  std::size_t count = 1;
  for (const char* name : {"PATH", "LD_LIBRARY_PATH"}) {
    if (is_set(name)) variables[count++] = format(memory, "{}={}", {name, variable(name)}).data();
  }
  auto* run = static_cast<child_run*>(map_pages(sizeof(child_run), MAP_SHARED));
  if (run == nullptr) return {};
  run->arguments = arguments;
  run->variables = variables;
  run->deadline = deadline;
  sigset_t all;
  sigfillset(&all);
  const sigset_t before = change_mask(SIG_SETMASK, all);
  const long child = [=] {
    const cached_ids_keeper ids;
    return start_clone(watch_program, run->stacks[1] + sizeof run->stacks[1],
                       CLONE_VM | CLONE_VFORK, run);
  }();
  while (child > 0 && ::syscall(SYS_wait4, child, nullptr, long{__WALL}, nullptr) < 0 &&
         errno == EINTR) {
  }
  change_mask(SIG_SETMASK, before);
  const text output = run->has_succeeded ? copy(memory, {run->output, run->size}) : text{};
  unmap_pages(run, sizeof *run);
  return output;
}

HOOKCHECK_DETAIL_COLD_END
