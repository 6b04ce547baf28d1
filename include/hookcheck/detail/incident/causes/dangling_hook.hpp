// dangling-hook: the fault is the call of a hook whose code is gone.
#pragma once

#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline const route* dangling_route_to_fault(const incident& crash) {
  if (crash.live.process == nullptr) return nullptr;
  const route* found = nullptr;
  for (const route& way : crash.live.process->routes) {
    if (last_hop(way).state == reach::dangling && last_hop(way).target == crash.live.instruction)
      found = &way;
  }
  return found;
}

inline bool explain_dangling_hook(const analysis& seen, verdict_draft& out) {
  const route* way = dangling_route_to_fault(seen.crash);
  if (way == nullptr) return false;
  out.accuse({});
  if (!lead_with("dangling-hook", verdict_kind::hook_layer, seen, out))
    advise_inspection(seen, out, "shows who set it, while it is loaded", true);
  // Unlike the finding, this names the one call that has faulted.
  out.say(verdict_kind::hook_layer, "a hook on {} leads to code that is no longer there",
          {label_of(way->entry)});
  out.prove("the fault is at the very address to which {} is sent", {label_of(way->entry)});
  return true;
}

HOOKCHECK_DETAIL_COLD_END
