// hook-warning: a layer has warned about its hooks.
#pragma once

#include <hookcheck/detail/incident/causes/advice.hpp>

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool explain_hook_warning(const analysis& seen, verdict_draft& out) {
  const abort_message& said = seen.crash.said;
  if (said.kind != message_kind::hook_warning) return false;
  out.accuse({nullptr, said.speaker});
  out.say(verdict_kind::hook_layer, "a warning was printed about {}; that alone is no crash",
          {said.speaker->signs.title});
  advise_inspection(seen, out, "tests the hooks, and names who took them");
  out.offer(said.speaker, purpose::answer_warning);
  return true;
}

HOOKCHECK_DETAIL_COLD_END
