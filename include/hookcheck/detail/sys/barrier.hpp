// A memory barrier on every thread of the process, so that their own code needs none.
#pragma once

#include "raw.hpp"

HOOKCHECK_DETAIL_BEGIN

/// False before Linux 4.14, and where the headers are older than 4.3.
inline bool barrier_on_all_threads() {
#ifdef __NR_membarrier
  constexpr long run = 8;      // MEMBARRIER_CMD_PRIVATE_EXPEDITED
  constexpr long enable = 16;  // MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED
  const errno_keeper keeper;
  return ::syscall(__NR_membarrier, enable, 0L, 0L) == 0 &&
         ::syscall(__NR_membarrier, run, 0L, 0L) == 0;
#else
  return false;
#endif
}

HOOKCHECK_DETAIL_END
