// Telling `hookcheck run --error-exitcode` that a process has reported an error. The command holds
// a pipe, and the process changes that pipe's mode. This needs no descriptor and no room on a disk.
#pragma once

#include <sys/stat.h>

#include "output.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// The path of that pipe.
inline constexpr const char* error_mark_variable = "HOOKCHECK_DETAIL_ERRORS";

inline constexpr mode_t unmarked_mode = S_IXUSR;

/// The path goes through `/proc`, so on another host, or once the command has ended, it may lead to
/// a stranger's file. Only the command's is a pipe with no permission but to execute.
inline void mark_error(const char* path) {
  const errno_keeper keeper;
  struct stat64 facts {};
  if (path[0] != 0 && ::stat64(path, &facts) == 0 && facts.st_mode == (S_IFIFO | unmarked_mode))
    ::syscall(SYS_fchmodat, long{AT_FDCWD}, path, 0L);
}

HOOKCHECK_DETAIL_COLD_END
