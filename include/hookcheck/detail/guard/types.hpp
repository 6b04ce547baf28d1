// The public types of guard.hpp.
#pragma once

#include <cstddef>

#include "../sys/namespace.hpp"

HOOKCHECK_DETAIL_RELEASE_BEGIN
namespace guard {

enum class violation_kind {
  overflow,
  underflow,
  use_after_free,
  double_free,
  invalid_free,
  mismatched_free
};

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

HOOKCHECK_DETAIL_BEGIN

struct violation_name {
  guard::violation_kind kind;
  const char* id;
};

inline constexpr violation_name violation_names[] = {
    {guard::violation_kind::overflow, "overflow"},
    {guard::violation_kind::underflow, "underflow"},
    {guard::violation_kind::use_after_free, "use-after-free"},
    {guard::violation_kind::double_free, "double-free"},
    {guard::violation_kind::invalid_free, "invalid-free"},
    {guard::violation_kind::mismatched_free, "mismatched-free"},
};

inline const char* id_of(guard::violation_kind kind) {
  const violation_name* name = violation_names;
  while (name->kind != kind) ++name;
  return name->id;
}

HOOKCHECK_DETAIL_END
