// unset-value: the program has computed with the NaN that `--fill=nan` has put into a new block.
#pragma once

#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool explain_unset_value(const analysis& seen, verdict_draft& out) {
  if (!seen.crash.live.has_met_filling) return false;
  out.say(verdict_kind::unrelated,
          "the program has computed with a value that was probably never set");
  out.prove("an invalid operation has trapped at the NaN with which --fill=nan fills new blocks");
  out.advise(
      advice("look for an element of an array on that line that nothing has written yet, as at a "
             "boundary or in a halo"));
  advise_source_line(seen, out);
  advise_debugger(seen, out);
  return true;
}

HOOKCHECK_DETAIL_COLD_END
