// sent-signal: another process has sent the signal.
#pragma once

#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool explain_sent_signal(const analysis& seen, verdict_draft& out) {
  if (!seen.crash.is_from_outside || seen.crash.violated != nullptr || !seen.is_direct())
    return false;
  out.say(verdict_kind::unrelated,
          "the signal was sent by kill; the frames show only where the process was");
  if (seen.hook.kind != nullptr)
    out.prove("it was within {}, which matters if it had hung", {seen.hook.kind->signs.title});
  out.accused = seen.hook.at;
  advise_inspection(seen, out, "if it had hung: names the hooks that conflict");
  return true;
}

HOOKCHECK_DETAIL_COLD_END
