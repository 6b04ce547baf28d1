// System V shared memory. Nobody hooks the calls that make and measure a segment.
#pragma once

#include <sys/shm.h>

#include "raw.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// 0 if there is no such segment.
inline std::size_t segment_size(int id) {
  const errno_keeper keep_errno;
  shmid_ds facts{};
  return ::shmctl(id, IPC_STAT, &facts) == 0 ? facts.shm_segsz : 0;
}

/// A new segment that ends with its last mapping, or null. `attach` is a `shmat`.
inline void* map_segment(std::size_t size, void* (*attach)(int, const void*, int)) {
  const int id = ::shmget(IPC_PRIVATE, size, 0600);
  if (id < 0) return nullptr;
  void* begin = attach(id, nullptr, 0);
  ::shmctl(id, IPC_RMID, nullptr);
  return begin == MAP_FAILED ? nullptr : begin;
}

HOOKCHECK_DETAIL_PLAIN_END
