// Asking the kernel whether an address can be read or written, in place of trying.
#pragma once

#include "raw.hpp"

HOOKCHECK_DETAIL_BEGIN

/// A futex requeue that wakes and moves nobody still compares the word, and needs no descriptor.
inline bool can_read_byte(address where) {
  constexpr long private_compare_and_requeue = 128 + 4;
  const errno_keeper keeper;
  const address word = where & ~address{3};
  return ::syscall(SYS_futex, word, private_compare_and_requeue, 0L, 0L, word, 0L) >= 0 ||
         errno != EFAULT;
}

/// A futex operation that adds zero to the word.
inline bool can_write_byte(address where) {
  constexpr long private_wake_operation = 128 + 5;
  constexpr long add_zero = 1L << 28;
  const errno_keeper keeper;
  const address word = where & ~address{3};
  return ::syscall(SYS_futex, word, private_wake_operation, 0L, 0L, word, add_zero) >= 0 ||
         errno != EFAULT;
}

HOOKCHECK_DETAIL_END
