// What the process's open descriptors show of how it communicates.
#pragma once

#include <sys/socket.h>

#include "process.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Every open descriptor is below it. 0 without `/proc`.
inline int descriptor_limit(arena& memory) {
  const text status = read_file(memory, "/proc/self/status");
  const std::size_t label = status.find("FDSize:\t");
  text rest = label == text::npos ? "" : after(status, label + 8);
  return static_cast<int>(take_number(rest));
}

/// The bytes that have come in on the TCP connections that are open. Linux counts them from 4.1 on.
inline std::uint64_t tcp_bytes_received(arena& memory) {
  constexpr long tcp = 6;           // IPPROTO_TCP
  constexpr long information = 11;  // TCP_INFO
  std::uint64_t sum = 0;
  for (long descriptor = descriptor_limit(memory); descriptor-- > 0;) {
    struct {
      char earlier[128];
      std::uint64_t bytes_received;
    } tcp_info{};
    socklen_t size = sizeof tcp_info;
    if (::getsockopt(static_cast<int>(descriptor), tcp, information, &tcp_info, &size) == 0)
      sum += tcp_info.bytes_received;
  }
  return sum;
}

/// The paths under /dev that are open.
inline list<text> open_devices(arena& memory) {
  list<text> paths;
  for (int descriptor = 0, limit = descriptor_limit(memory); descriptor < limit; ++descriptor) {
    char target[64] = {};
    const text path{target, read_link(format(memory, "/proc/self/fd/{}", {descriptor}).data(),
                                      target, sizeof target)};
    if (starts_with(path, "/dev/") && !paths.contains(path)) paths.push(memory, copy(memory, path));
  }
  return paths;
}

HOOKCHECK_DETAIL_COLD_END
