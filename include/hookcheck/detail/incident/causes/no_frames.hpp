// no-frames: no frame shows where the fault was.
#pragma once

#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool explain_no_frames(const analysis& seen, verdict_draft& out) {
  const incident& crash = seen.crash;
  if (seen.has_place()) return false;
  out.say(verdict_kind::unrelated, "there is too little to tell: no frame shows where the {} was",
          {is_fatal_signal(crash.signal) ? name_of_signal(crash.signal) : "fault"});
  if (out.made.missing.empty()) out.admit("a frame with a name, behind those of the handler");
  advise_on_program(seen, out);
  return true;
}

HOOKCHECK_DETAIL_COLD_END
