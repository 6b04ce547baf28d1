// Writing a report without harm to the host.
#pragma once

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>

#include <cerrno>

#include "raw.hpp"
#include "text.hpp"

HOOKCHECK_DETAIL_BEGIN

inline bool is_terminal(int descriptor) {
  winsize size{};
  return ::syscall(SYS_ioctl, long{descriptor}, TIOCGWINSZ, &size) == 0;
}

/// Writes `bytes` in one call where the kernel takes them whole, and returns 0 or an `errno`.
/// A closed pipe or a file size limit is an error here, and not the host's death by signal.
inline int write_all(int descriptor, text bytes) {
  sigset_t fatal;
  sigset_t before;
  sigset_t pending;
  sigemptyset(&fatal);
  sigaddset(&fatal, SIGPIPE);
  sigaddset(&fatal, SIGXFSZ);
  ::pthread_sigmask(SIG_BLOCK, &fatal, &before);
  ::sigpending(&pending);

  int failure = 0;
  while (!bytes.empty() && failure == 0) {
    const long written = ::syscall(SYS_write, long{descriptor}, bytes.data(), bytes.size());
    if (written > 0) {
      bytes = after(bytes, static_cast<std::size_t>(written));
    } else if (written < 0 && errno == EAGAIN) {
      pollfd ready{descriptor, POLLOUT, 0};
      if (::poll(&ready, 1, 5000) == 0) failure = EAGAIN;
    } else if (written == 0 || errno != EINTR) {
      failure = written == 0 ? EIO : errno;
    }
  }

  const int raised = failure == EPIPE ? SIGPIPE : failure == EFBIG ? SIGXFSZ : 0;
  if (raised != 0 && sigismember(&pending, raised) == 0) {
    const timespec at_once{};
    sigemptyset(&fatal);
    sigaddset(&fatal, raised);
    ::sigtimedwait(&fatal, nullptr, &at_once);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return failure;
}

/// The words for an `errno` of `open` or `write`. `strerror` may allocate to translate them.
inline text error_words(arena& memory, int number) {
  switch (number) {
    case ENOENT:
      return "no such file or directory";
    case EACCES:
    case EPERM:
      return "permission denied";
    case EISDIR:
      return "it is a directory";
    case ENOTDIR:
      return "a part of the path is not a directory";
    case EROFS:
      return "read-only file system";
    case ENOSPC:
      return "no space left on the device";
    case EDQUOT:
      return "disk quota exceeded";
    case EFBIG:
      return "file size limit exceeded";
    case ENAMETOOLONG:
      return "the name is too long";
    case EMFILE:
      return "too many open files";
    case EBADF:
      return "it is closed";
    case EAGAIN:
    case ENXIO:
    case EPIPE:
      return "nothing is reading from it";
    default:
      return format(memory, "error number {}", {number});
  }
}

HOOKCHECK_DETAIL_END
