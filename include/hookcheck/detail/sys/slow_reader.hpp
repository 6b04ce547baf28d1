// Writing to a stream that is read slowly, and that other ranks write to at the same time.
#pragma once

#include <sys/file.h>

#include "output.hpp"
#include "process.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// How long a stream may take nothing before a report gives up on it.
inline constexpr long reader_seconds = 60;

/// 0 unless the descriptor is a pipe's.
inline long pipe_capacity(int descriptor) {
  constexpr long get_size = 1032;  // F_GETPIPE_SZ, which old headers lack
  const long size = ::syscall(SYS_fcntl, long{descriptor}, get_size);
  return size < 0 ? 0 : size;
}

inline long unread_bytes(int pipe) {
  int count = 0;
  ::syscall(SYS_ioctl, long{pipe}, long{FIONREAD}, &count);
  return count;
}

/// A pipe that is too full for the report is enlarged. The report then waits in the pipe, and does
/// not keep a dying process waiting for the reader.
inline void make_room_in_pipe(int descriptor, std::size_t size) {
  constexpr long set_size = 1031;    // F_SETPIPE_SZ
  constexpr long largest = 1 << 20;  // the default of fs.pipe-max-size
  const long capacity = pipe_capacity(descriptor);
  if (capacity == 0 || capacity >= largest) return;
  if (!wait_until_writable(descriptor, 0) ||
      unread_bytes(descriptor) + static_cast<long>(size) > capacity / 2)
    ::syscall(SYS_fcntl, long{descriptor}, set_size, largest);
}

/// A launcher passes each rank's output on in pieces, and mixes those that come at the same time.
/// So ranks write in turn, by a lock on their program's file, and leave the launcher time to read.
class rank_turn : pinned {
 public:
  explicit rank_turn(int descriptor) : descriptor_(descriptor) {
    const long limit = milliseconds_now() + 2000;
    while (::syscall(SYS_flock, long{program_.descriptor()}, long{LOCK_EX | LOCK_NB}) != 0 &&
           errno == EWOULDBLOCK && milliseconds_now() < limit)
      sleep_for(500000);
  }
  ~rank_turn() {
    const long limit = milliseconds_now() + 300;
    const bool is_pipe = pipe_capacity(descriptor_) != 0;
    while (is_pipe && unread_bytes(descriptor_) != 0 && milliseconds_now() < limit)
      sleep_for(200000);
    sleep_for(is_pipe ? 1000000 : 10000000);  // a terminal does not tell what is unread
    ::syscall(SYS_flock, long{program_.descriptor()}, long{LOCK_UN});
  }

 private:
  int descriptor_;
  file program_{"/proc/self/exe"};
};

/// Returns 0 or an `errno`.
[[gnu::noinline]] inline int write_for_reader(int descriptor, text bytes) {
  make_room_in_pipe(descriptor, bytes.size());
  if (!wait_until_writable(descriptor, reader_seconds * 1000)) return EAGAIN;
  const bool is_file = ::syscall(SYS_lseek, long{descriptor}, 0L, long{SEEK_CUR}) >= 0;
  if (is_file || launcher_rank() < 0) return write_all(descriptor, bytes, reader_seconds * 1000);
  const rank_turn turn{descriptor};
  return write_all(descriptor, bytes, reader_seconds * 1000);
}

HOOKCHECK_DETAIL_COLD_END
