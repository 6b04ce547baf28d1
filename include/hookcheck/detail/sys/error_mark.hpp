// Telling `hookcheck run --error-exitcode` that a process has reported an error.
#pragma once

#include <sys/stat.h>

#include "output.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// The path of an empty file that the command watches.
inline constexpr const char* error_mark_variable = "HOOKCHECK_DETAIL_ERRORS";

/// The path goes through `/proc`, so on another host, or once the command has ended, it may lead to
/// a stranger's file. Only the command's has no name and no permission but to write.
inline void mark_error(const char* path) {
  const errno_keeper keeper;
  struct stat64 facts {};
  if (path[0] != 0 && ::stat64(path, &facts) == 0 && facts.st_nlink == 0 &&
      facts.st_mode == (S_IFREG | S_IWUSR))
    write_all(file{path, O_WRONLY}.descriptor(), "!");
}

HOOKCHECK_DETAIL_COLD_END
