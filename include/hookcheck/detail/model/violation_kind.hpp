// The kinds of fault that the guard reports. `violations/known.hpp` has a row for each.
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
  mismatched_free,
  free_in_flight
};

}  // namespace guard
HOOKCHECK_DETAIL_RELEASE_END

HOOKCHECK_DETAIL_BEGIN

/// In the order of `violation_kind`. They stand apart from the rows, since the self-check needs
/// nothing else of a violation.
inline constexpr const char* violation_ids[] = {"overflow",      "underflow",    "use-after-free",
                                                "double-free",   "invalid-free", "mismatched-free",
                                                "free-in-flight"};

inline constexpr std::size_t violation_count = sizeof violation_ids / sizeof *violation_ids;

constexpr const char* id_of(guard::violation_kind kind) {
  return violation_ids[static_cast<int>(kind)];
}

HOOKCHECK_DETAIL_END
