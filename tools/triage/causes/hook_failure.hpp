// hook-failure: a check in a hook has ended the process.
#pragma once

#include <hookcheck/detail/incident/causes/advice.hpp>

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool explain_hook_failure(const analysis& seen, verdict_draft& out) {
  const abort_message& said = seen.crash.said;
  if (said.kind != message_kind::hook_failure) return false;
  out.accuse({nullptr, said.speaker});
  out.say(verdict_kind::hook_layer, "the process was ended by a check in {}",
          {said.speaker->signs.title});
  advise_inspection(seen, out, "names the hooks that conflict");
  out.offer(said.speaker, purpose::unpatch);
  out.offer(said.speaker, purpose::avoid_crash);
  return true;
}

HOOKCHECK_DETAIL_COLD_END
