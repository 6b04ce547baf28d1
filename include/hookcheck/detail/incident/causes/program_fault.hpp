// program-fault: the fault is in the program or one of its libraries, and nothing more is known.
#pragma once

#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool explain_program_fault(const analysis& seen, verdict_draft& out) {
  const bool is_in_runtime = seen.has(seen.own) && seen.own != seen.fault;
  blame_program(seen, out, is_in_runtime ? "the fault is under" : "the fault is in");
  return true;
}

HOOKCHECK_DETAIL_COLD_END
