// Standard output and error, in a program that may close them and give their numbers to its data.
#pragma once

#include <sys/stat.h>

#include <cstdio>

#include "output.hpp"
#include "process.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// All zeros for a descriptor that is closed.
struct file_identity {
  std::uint64_t device;
  std::uint64_t inode;
  bool is_regular;
};

inline file_identity identity_of(int descriptor) {
#ifdef SYS_fstat64
  constexpr long call = SYS_fstat64;
#else
  constexpr long call = SYS_fstat;
#endif
  struct stat64 facts {};
  ::syscall(call, long{descriptor}, &facts);
  return {facts.st_dev, facts.st_ino, S_ISREG(facts.st_mode)};
}

inline bool writes_to(int descriptor, const file_identity& wanted) {
  const file_identity now = identity_of(descriptor);
  const long flags = ::syscall(SYS_fcntl, long{descriptor}, long{F_GETFL});
  return now.device == wanted.device && now.inode == wanted.inode && flags != -1 &&
         (flags & O_ACCMODE) != O_RDONLY;
}

/// What the streams were at start-up. No duplicate is held: the program could see it, and it would
/// keep a pipe open behind a daemon.
struct kept_streams {
  file_identity output;
  file_identity error;
  char error_path[512];  ///< of a regular file
};

/// Null in an object that writes to whatever has the number.
inline const kept_streams* streams_at_start = nullptr;

/// Set by `run` if it has no standard error: any that a process has is then the job's own file.
inline constexpr const char* no_error_stream_variable = "HOOKCHECK_DETAIL_NO_STDERR";

inline void keep_streams() {
  static kept_streams kept;
  const errno_keeper keeper;
  kept.output = identity_of(STDOUT_FILENO);
  if (!is_set(no_error_stream_variable)) kept.error = identity_of(STDERR_FILENO);
  if (kept.error.is_regular)
    read_link("/proc/self/fd/2", kept.error_path, sizeof kept.error_path - 1);
  streams_at_start = &kept;
}

/// Whether the program chose its present standard error: by `freopen`, after which the stream is
/// fully buffered, or by sending both streams to one place.
inline bool is_error_redirected() {
  constexpr int flushes_early = 0x202;  // _IO_UNBUFFERED and _IO_LINE_BUF
  return (stderr->_fileno == STDERR_FILENO && (stderr->_flags & flushes_early) == 0) ||
         writes_to(STDERR_FILENO, identity_of(STDOUT_FILENO));
}

/// Gives up on a stream that takes nothing for five seconds.
inline int write_if_read(int descriptor, text bytes) {
  pollfd ready{descriptor, POLLOUT, 0};
  return ::poll(&ready, 1, 5000) == 0 ? EAGAIN : write_all(descriptor, bytes);
}

inline int write_output(text bytes) {
  if (streams_at_start == nullptr) return write_all(STDOUT_FILENO, bytes);
  return writes_to(STDOUT_FILENO, streams_at_start->output) ? write_if_read(STDOUT_FILENO, bytes)
                                                            : EBADF;
}

/// After `keep_streams`, the bytes go where standard error was if its number has been given away,
/// and nowhere if that place is gone.
[[gnu::noinline]] inline int write_error(text bytes) {
  const kept_streams* kept = streams_at_start;
  if (kept == nullptr) return write_all(STDERR_FILENO, bytes);
  if (kept->error.device == 0 && kept->error.inode == 0) return EBADF;
  if (writes_to(STDERR_FILENO, kept->error) || is_error_redirected())
    return write_if_read(STDERR_FILENO, bytes);
  for (int other = 0; other < 256; ++other) {
    if (writes_to(other, kept->error)) return write_if_read(other, bytes);
  }
  const file again{kept->error_path, O_WRONLY | O_APPEND};
  return writes_to(again.descriptor(), kept->error) ? write_all(again.descriptor(), bytes) : EBADF;
}

HOOKCHECK_DETAIL_COLD_END
