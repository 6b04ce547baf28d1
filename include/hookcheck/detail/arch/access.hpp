// What the CPU tells of a memory access that it has stopped.
#pragma once

#include <ucontext.h>

#include "../sys/raw.hpp"

HOOKCHECK_DETAIL_BEGIN

enum class access_kind : unsigned char { unknown, read, write };

#if defined(__x86_64__)
/// Elsewhere the trap comes first, and would come again as the handler returns.
inline constexpr bool watchpoints_trap_afterwards = true;

/// For the context of a page fault.
inline access_kind access_of(const void* context) {
  const bool is_write =
      (static_cast<const ucontext_t*>(context)->uc_mcontext.gregs[REG_ERR] & 2) != 0;
  return is_write ? access_kind::write : access_kind::read;
}

inline address frame_pointer_of(const void* context) {
  return static_cast<address>(static_cast<const ucontext_t*>(context)->uc_mcontext.gregs[REG_RBP]);
}
#else
inline constexpr bool watchpoints_trap_afterwards = false;
inline access_kind access_of(const void* /*context*/) { return access_kind::unknown; }
inline address frame_pointer_of(const void* /*context*/) { return 0; }
#endif

HOOKCHECK_DETAIL_END
