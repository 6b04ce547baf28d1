// Writing a report without harm to the host.
#pragma once

#include <poll.h>
#include <sys/ioctl.h>

#include <cerrno>

#include "signals.hpp"
#include "text.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool is_terminal(int descriptor) {
  winsize size{};
  return ::syscall(SYS_ioctl, long{descriptor}, TIOCGWINSZ, &size) == 0;
}

/// Unlike `poll`, it is no point at which a thread can be cancelled. A descriptor that is closed or
/// broken counts as ready.
inline bool wait_until_writable(int descriptor, long milliseconds) {
  pollfd ready{descriptor, POLLOUT, 0};
  timespec left{milliseconds / 1000, milliseconds % 1000 * 1000000};  // the kernel counts it down
  long count = 0;
  do {
    count = ::syscall(SYS_ppoll, &ready, 1L, &left, nullptr, 0L);
  } while (count < 0 && errno == EINTR);
  return count != 0;
}

/// Writes `bytes` in one call where the kernel takes them whole, and returns 0 or an `errno`.
/// A closed pipe or a file size limit is an error here, and not the host's death by signal.
inline int write_all(int descriptor, text bytes, long patience = 5000) {
  sigset_t fatal = only_signal(SIGPIPE);
  sigaddset(&fatal, SIGXFSZ);
  const sigset_t before = change_mask(SIG_BLOCK, fatal);
  const bool was_pending = is_pending(SIGPIPE) || is_pending(SIGXFSZ);

  int failure = 0;
  while (!bytes.empty() && failure == 0) {
    const long written = ::syscall(SYS_write, long{descriptor}, bytes.data(), bytes.size());
    if (written > 0) {
      bytes = after(bytes, static_cast<std::size_t>(written));
    } else if (written < 0 && errno == EAGAIN) {
      if (!wait_until_writable(descriptor, patience)) failure = EAGAIN;
    } else if (written == 0 || errno != EINTR) {
      failure = written == 0 ? EIO : errno;
    }
  }

  if ((failure == EPIPE || failure == EFBIG) && !was_pending)
    take_pending(failure == EPIPE ? SIGPIPE : SIGXFSZ, nullptr);
  change_mask(SIG_SETMASK, before);
  return failure;
}

/// The words for an `errno` of `open` or `write`. `strerror` may allocate to translate them.
inline text error_words(arena& memory, int number) {
  constexpr struct {
    int number;
    const char* words;
  } known[] = {{ENOENT, "no such file or directory"},
               {EACCES, "permission denied"},
               {EPERM, "permission denied"},
               {EISDIR, "it is a directory"},
               {ENOTDIR, "a part of the path is not a directory"},
               {EROFS, "read-only file system"},
               {ENOSPC, "no space left on the device"},
               {EDQUOT, "disk quota exceeded"},
               {EFBIG, "file size limit exceeded"},
               {ENAMETOOLONG, "the name is too long"},
               {EMFILE, "too many open files"},
               {EBADF, "it is closed"}};
  for (const auto& each : known) {
    if (each.number == number) return each.words;
  }
  const bool is_unread = number == EAGAIN || number == ENXIO || number == EPIPE;
  return format(memory, is_unread ? "nothing is reading from it" : "error number {}", {number});
}

HOOKCHECK_DETAIL_COLD_END
