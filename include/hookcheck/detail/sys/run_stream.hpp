// The standard error of `hookcheck run`, for a process of the job whose own leads elsewhere.
#pragma once

#include "streams.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Empty outside `run`.
inline text run_error_stream() {
  return is_privileged() ? "" : variable_at_start(run_error_variable);
}

/// By a descriptor of this process, or else by one of the process that `run` has become. A shell
/// keeps its own under another number while it redirects that of a command.
[[gnu::noinline]] inline bool write_to_run_error(text bytes) {
  text rest = run_error_stream();
  const std::uint64_t process = take_number(rest);
  if (process == 0) return false;
  kept_streams kept{};
  for (std::uint64_t* number : {&kept.error.device, &kept.error.inode}) {
    rest = after(rest, 1);
    *number = take_number(rest);
  }
  kept.error.type = S_IFIFO;  // any will do, since files are compared by their numbers
  const int failure = write_to_first_error(kept, bytes);
  for (int descriptor = 0; failure == EBADF && descriptor < 1024; ++descriptor) {
    std::memset(kept.error_path, 0, sizeof kept.error_path);
    writer{kept.error_path, sizeof kept.error_path}.add("/proc/{}/fd/{}", {process, descriptor});
    struct stat64 facts {};
    // On another host the process is a stranger, whose files must not even be opened.
    if (::stat64(kept.error_path, &facts) == 0 && facts.st_dev == kept.error.device &&
        facts.st_ino == kept.error.inode)
      return write_to_first_error(kept, bytes) == 0;
  }
  return failure == 0;
}

HOOKCHECK_DETAIL_COLD_END
