// failed-check: an assertion or another check has ended the program.
#pragma once

#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool explain_failed_check(const analysis& seen, verdict_draft& out) {
  if (!seen.place.was_asserted && !seen.is_stopped()) return false;
  blame_program(
      seen, out,
      seen.place.was_asserted ? "an assertion failed in" : "a check stopped the program in");
  return true;
}

HOOKCHECK_DETAIL_COLD_END
