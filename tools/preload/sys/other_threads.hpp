// Sending a signal to each of the other threads.
#pragma once

#include <dirent.h>

#include <hookcheck/detail/sys/process.hpp>

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool would_take(arena& memory, std::uint64_t thread, int number) {
  text status = read_file(memory, format(memory, "/proc/self/task/{}/status", {thread}).data());
  constexpr text label = "\nSigBlk:\t";
  if (!contains(status, label) || contains(status, "\nState:\tZ")) return false;
  status = after(status, status.find(label) + label.size());
  return (take_number(status, 16) >> (number - 1) & 1) == 0;
}

/// Returns how many got it, which is none without `/proc`. Those that block it are left out.
inline std::size_t signal_other_threads(arena& memory, int number, std::size_t most) {
  const file folder{"/proc/self/task", O_RDONLY | O_DIRECTORY};
  std::size_t count = 0;
  alignas(dirent64) char entries[4096];
  for (long size = 0; (size = ::syscall(SYS_getdents64, long{folder.descriptor()}, entries,
                                        sizeof entries)) > 0;) {
    for (long at = 0; at < size && count < most;) {
      const auto* entry = pointer_at<const dirent64>(address_of(entries + at));
      at += entry->d_reclen;
      text name = entry->d_name;
      const std::uint64_t thread = take_number(name);
      if (thread != 0 && static_cast<long>(thread) != thread_id() &&
          would_take(memory, thread, number) &&
          ::syscall(SYS_tgkill, process_id(), thread, long{number}) == 0)
        ++count;
    }
  }
  return count;
}

HOOKCHECK_DETAIL_COLD_END
