// uncaught-exception: a C++ exception was thrown, and nothing caught it.
#pragma once

#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool explain_uncaught_exception(const analysis& seen, verdict_draft& out) {
  if (!seen.place.was_thrown) return false;
  blame_program(seen, out, "an exception was not caught, from");
  return true;
}

HOOKCHECK_DETAIL_COLD_END
