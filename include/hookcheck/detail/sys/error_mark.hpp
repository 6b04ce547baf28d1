// Telling `hookcheck run --error-exitcode` that a process has reported an error. The command holds
// a pipe, and the process changes that pipe's mode. This needs no descriptor and no room on a disk.
#pragma once

#include <sys/stat.h>

#include "output.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// The path of that pipe.
inline constexpr const char* error_mark_variable = "HOOKCHECK_DETAIL_ERRORS";

inline constexpr mode_t unmarked_mode = S_IXUSR;

/// What a SIGCONT carries that stands for the mark.
inline constexpr int error_mark_value = 0x686f6f6b;

/// After `setuid` or `chroot` the pipe is out of reach. But any process may send SIGCONT to any
/// other of its session, and a process of this session is no stranger.
inline void mark_error_by_signal(text path) {
  text digits = after(path, text{"/proc/"}.size());
  const auto command = static_cast<long>(take_number(digits));
  if (command == 0 || ::syscall(SYS_getsid, command) != ::syscall(SYS_getsid, 0L)) return;
  siginfo_t queued{};
  queued.si_code = SI_QUEUE;
  queued.si_value.sival_int = error_mark_value;
  ::syscall(SYS_rt_sigqueueinfo, command, long{SIGCONT}, &queued);
}

/// The path goes through `/proc`, so on another host, or once the command has ended, it may lead to
/// a stranger's file. Only the command's is a pipe with no permission but to execute.
inline void mark_error(const char* path) {
  if (path[0] == 0) return;
  const errno_keeper keeper;
  struct stat64 facts {};
  if (::stat64(path, &facts) != 0 || (facts.st_mode == (S_IFIFO | unmarked_mode) &&
                                      ::syscall(SYS_fchmodat, long{AT_FDCWD}, path, 0L) != 0))
    mark_error_by_signal(path);
}

HOOKCHECK_DETAIL_COLD_END
