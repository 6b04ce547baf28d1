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

/// What a `scope` has found.
struct scope_result {
  std::size_t violations;
  std::size_t leaked_blocks;
  std::size_t leaked_bytes;
  std::size_t guarded_blocks;  ///< that were made in it; with none, it has checked nothing
  const char* report;          ///< of the violations and the leaks; it lives as long as the scope

  bool ok() const noexcept { return *report == 0; }
};

}  // namespace guard
HOOKCHECK_DETAIL_RELEASE_END
