// Every kind of violation.
#pragma once

#include "double_free.hpp"
#include "free_in_flight.hpp"
#include "invalid_free.hpp"
#include "mismatched_free.hpp"
#include "overflow.hpp"
#include "underflow.hpp"
#include "use_after_free.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

// In the order of `violation_kind`.
// clang-format off
inline constexpr violation_type violation_types[] = {
    overflow_type,
    underflow_type,
    use_after_free_type,
    double_free_type,
    invalid_free_type,
    mismatched_free_type,
    free_in_flight_type,
};
// clang-format on

constexpr const violation_type& type_of(violation_kind kind) {
  return violation_types[static_cast<std::size_t>(kind)];
}

static_assert(violation_count == range<violation_type>{violation_types}.size());
static_assert([] {
  for (const violation_type& each : violation_types) {
    if (&type_of(each.kind) != &each) return false;
  }
  return true;
}());

HOOKCHECK_DETAIL_COLD_END
