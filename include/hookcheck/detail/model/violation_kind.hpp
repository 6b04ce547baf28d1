// The kinds of fault that the guard reports. `violations/known.hpp` has a row for each.
#pragma once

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
