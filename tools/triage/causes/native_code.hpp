// native-code: an interpreter has told where its script was, and no native frame is known.
#pragma once

#include <hookcheck/detail/incident/causes/advice.hpp>

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool explain_native_code(const analysis& seen, verdict_draft& out) {
  const text place = seen.crash.log.script_place;
  if (seen.has_place() || place.empty()) return false;
  out.say(verdict_kind::unrelated,
          "the fault is in native code under {}; nothing here involves hooks or the heap",
          {file_name(place)});
  advise_on_program(seen, out);
  return true;
}

HOOKCHECK_DETAIL_COLD_END
