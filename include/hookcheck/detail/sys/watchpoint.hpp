// Hardware watchpoints on one byte, which send SIGTRAP to the thread that writes it (Linux 5.13).
#pragma once

#include <signal.h>
#include <sys/ioctl.h>

#include "raw.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// `perf_event_attr`, which a cluster's headers may have in an older form.
struct watchpoint_attributes {
  std::uint32_t type = 5;  // PERF_TYPE_BREAKPOINT
  std::uint32_t size = 128;
  std::uint64_t config = 0;
  std::uint64_t sample_period = 1;
  std::uint64_t formats[2] = {};
  // exclude_kernel, exclude_hv, remove_on_exec and sigtrap
  std::uint64_t flags = 1 << 5 | 1 << 6 | std::uint64_t{3} << 36;
  std::uint32_t wakeup_events = 0;
  std::uint32_t access = 2;  // HW_BREAKPOINT_W
  std::uint64_t where = 0;
  std::uint64_t length = 1;
  std::uint64_t rest[7] = {};
};

/// For the byte at `where`, or switched off if that is 0.
inline watchpoint_attributes watchpoint_at(address where, bool is_inherited) {
  watchpoint_attributes wanted;
  if (is_inherited) wanted.flags |= 1 << 1 | std::uint64_t{1} << 35;  // inherit, inherit_thread
  wanted.where = where == 0 ? page_size() : where;
  if (where == 0) wanted.flags |= 1;
  return wanted;
}

/// One that is switched off, for this thread and perhaps all that it starts. Its descriptor is a
/// high one, so that the program gets the numbers that it would. -1, with `errno`, on failure.
inline int open_watchpoint(bool is_inherited) {
  const watchpoint_attributes wanted = watchpoint_at(0, is_inherited);
  const long opened = ::syscall(SYS_perf_event_open, &wanted, 0L, -1L, -1L, 8L);  // FD_CLOEXEC
  const long moved = opened < 0 ? -1 : ::syscall(SYS_fcntl, opened, long{F_DUPFD_CLOEXEC}, 900L);
  if (moved >= 0) ::syscall(SYS_close, opened);
  return static_cast<int>(moved >= 0 ? moved : opened);
}

inline bool move_watchpoint(int descriptor, bool is_inherited, address where) {
  const watchpoint_attributes wanted = watchpoint_at(where, is_inherited);
  return ::syscall(SYS_ioctl, long{descriptor}, _IOW('$', 11, void*), &wanted) == 0;
}

/// Leaves the descriptor alone if the program has given its number to a file.
inline void close_watchpoint(int descriptor) {
  std::uint64_t id = 0;
  if (::syscall(SYS_ioctl, long{descriptor}, _IOR('$', 7, void*), &id) == 0)
    ::syscall(SYS_close, long{descriptor});
}

inline bool is_watchpoint_trap(const siginfo_t* info) {
  return info != nullptr && info->si_signo == SIGTRAP && info->si_code == 6;  // TRAP_PERF
}

HOOKCHECK_DETAIL_COLD_END
