// The public types of guard.hpp.
#pragma once

#include <cstddef>

#include "../model/violation_kind.hpp"

HOOKCHECK_DETAIL_RELEASE_BEGIN
namespace guard {

/// What the guard knows of one fault. Whatever it does not know is zero.
struct violation {
  violation_kind kind;
  const void* block;  ///< the pointer that the program was given, or else the one that it passed
  std::size_t size;
  std::size_t alignment;
  std::ptrdiff_t offset;      ///< from `block` to the first damaged byte, or to the bad pointer
  std::size_t damaged_bytes;  ///< of those that the guard watches
  const void* allocated_at;   ///< an address within the call instruction
  const void* freed_at;
  const char* report;  ///< what would be printed by default; valid until the handler returns
};

/// May allocate, and may return. Must not throw.
using violation_handler = void (*)(const violation&);

/// Sizes as the program asked for them, without the guard's own bytes.
struct usage {
  std::size_t live_blocks;
  std::size_t live_bytes;
  std::size_t peak_bytes;
};

}  // namespace guard
HOOKCHECK_DETAIL_RELEASE_END

HOOKCHECK_DETAIL_GUARD_BEGIN

/// What a `guard_scope` remembers of its beginning.
struct scope_start {
  unsigned depth;  ///< how many are open with it
  std::size_t blocks_ever;
};

HOOKCHECK_DETAIL_GUARD_END
