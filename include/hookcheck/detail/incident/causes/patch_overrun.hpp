// patch-overrun: a jump that was too long has overwritten the start of the next function.
#pragma once

#include "blame.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// The next function starts with the rest of the jump, and may get some way before it faults.
inline bool is_behind_short_function(const snapshot& process, address instruction) {
  for (const route& way : process.routes) {
    const hop& victim = first_hop(way);
    if (way.hops.size() > 1 && victim.function_size != 0 &&
        way.hops[1].jump_end > victim.function_size &&
        instruction - (victim.target + victim.function_size) < 64)
      return true;
  }
  return false;
}

inline bool explain_patch_overrun(const analysis& seen, verdict_draft& out) {
  return seen.process() != nullptr && !seen.crash.is_stack_overflow &&
         is_behind_short_function(*seen.process(), seen.crash.live.instruction) &&
         lead_with("patch-overrun", verdict_kind::hook_layer, seen, out);
}

HOOKCHECK_DETAIL_COLD_END
