// Standard output and error, in a program that may close them and give their numbers to its data.
#pragma once

#include <sys/stat.h>

#include <cstdio>

#include "slow_reader.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// All zeros for a descriptor that is closed.
struct file_identity {
  std::uint64_t device;
  std::uint64_t inode;
  unsigned type;  ///< `S_IFREG` or the like
  bool has_name;
  bool is_null_device;
};

inline bool is_same_file(const file_identity& one, const file_identity& other) {
  return one.device == other.device && one.inode == other.inode;
}

inline file_identity identity_of(int descriptor) {
#ifdef SYS_fstat64
  constexpr long call = SYS_fstat64;
#else
  constexpr long call = SYS_fstat;
#endif
  struct stat64 facts {};
  ::syscall(call, long{descriptor}, &facts);
  constexpr unsigned null_device = 0x103;  // major 1, minor 3
  return {facts.st_dev, facts.st_ino, facts.st_mode & S_IFMT, facts.st_nlink != 0,
          S_ISCHR(facts.st_mode) && facts.st_rdev == null_device};
}

inline bool writes_to(int descriptor, const file_identity& wanted) {
  const long flags = ::syscall(SYS_fcntl, long{descriptor}, long{F_GETFL});
  return is_same_file(identity_of(descriptor), wanted) && flags != -1 &&
         (flags & O_ACCMODE) != O_RDONLY;
}

/// What the streams were at start-up.
struct kept_streams {
  file_identity output;
  file_identity error;
  char error_path[512];  ///< by which it can be opened again; empty for a pipe or a socket
  int error_duplicate;   ///< 0 if none is held
};

/// Null in an object that writes to whatever has the number.
inline const kept_streams* streams_at_start = nullptr;

/// What `run` has found as its standard error: one of the two words, or its own process id with
/// the device and the inode.
inline constexpr const char* run_error_variable = "HOOKCHECK_DETAIL_STDERR";
inline constexpr const char* closed_stream = "closed";  ///< any other is then the job's own file
inline constexpr const char* silenced_stream = "silenced";

inline void note_streams(kept_streams& kept) {
  const errno_keeper keeper;
  kept.output = identity_of(STDOUT_FILENO);
  if (!same(variable(run_error_variable), closed_stream)) kept.error = identity_of(STDERR_FILENO);
  if (kept.error.has_name && (kept.error.type == S_IFREG || kept.error.type == S_IFCHR))
    read_link("/proc/self/fd/2", kept.error_path, sizeof kept.error_path - 1);
}

/// The reader of a pipe ends once the program has closed it, so a later report needs a duplicate.
/// That has a number which the program will hardly reach, and is closed in each child: there it
/// would keep the pipe open behind a daemon. Call it at start-up only, with a `kept` that lasts.
inline void hold_error_stream(kept_streams& kept) {
  static kept_streams* held = nullptr;
  const errno_keeper keeper;
  const std::uint64_t limit = soft_limit(RLIMIT_NOFILE);
  if (kept.error.type == 0 || kept.error_path[0] != 0 || limit < 64) return;
  const int wanted = limit < 1024 ? static_cast<int>(limit) - 1 : 1023;
  // The guard and the crash handler share one.
  const long duplicate =
      writes_to(wanted, kept.error)
          ? wanted
          : ::syscall(SYS_fcntl, long{STDERR_FILENO}, long{F_DUPFD_CLOEXEC}, long{wanted});
  if (duplicate < 0) return;
  kept.error_duplicate = static_cast<int>(duplicate);
  held = &kept;
  ::pthread_atfork(nullptr, nullptr, [] {
    const errno_keeper in_child;
    if (held->error_duplicate != 0 && writes_to(held->error_duplicate, held->error))
      ::syscall(SYS_close, long{held->error_duplicate});
    held->error_duplicate = 0;
  });
}

/// Whether the program chose its present standard error: by `freopen`, after which the stream is
/// fully buffered, or by sending both streams to one place.
inline bool is_error_redirected() {
  constexpr int flushes_early = 0x202;  // _IO_UNBUFFERED and _IO_LINE_BUF
  return (stderr->_fileno == STDERR_FILENO && (stderr->_flags & flushes_early) == 0) ||
         writes_to(STDERR_FILENO, identity_of(STDOUT_FILENO));
}

inline int write_output(text bytes) {
  if (streams_at_start == nullptr) return write_all(STDOUT_FILENO, bytes);
  return writes_to(STDOUT_FILENO, streams_at_start->output) ? write_for_reader(STDOUT_FILENO, bytes)
                                                            : EBADF;
}

/// To the place where standard error was, by whatever still leads there.
[[gnu::noinline]] inline int write_to_first_error(const kept_streams& kept, text bytes) {
  if (kept.error.type == 0) return EBADF;
  for (int other = 0; other < 256; ++other) {
    if (writes_to(other, kept.error)) return write_for_reader(other, bytes);
  }
  if (writes_to(kept.error_duplicate, kept.error))
    return write_for_reader(kept.error_duplicate, bytes);
  const file again{kept.error_path, O_WRONLY | O_APPEND};
  return writes_to(again.descriptor(), kept.error) ? write_for_reader(again.descriptor(), bytes)
                                                   : EBADF;
}

/// False if the program has given the number of standard error to its data. Only an object that has
/// `streams_at_start` can tell.
inline bool is_error_stream_in_place() {
  const kept_streams* kept = streams_at_start;
  return kept == nullptr || (kept->error.type != 0 &&
                             (writes_to(STDERR_FILENO, kept->error) || is_error_redirected()));
}

[[gnu::noinline]] inline int write_error(text bytes) {
  if (streams_at_start == nullptr) return write_all(STDERR_FILENO, bytes);
  return is_error_stream_in_place() ? write_for_reader(STDERR_FILENO, bytes)
                                    : write_to_first_error(*streams_at_start, bytes);
}

HOOKCHECK_DETAIL_COLD_END
