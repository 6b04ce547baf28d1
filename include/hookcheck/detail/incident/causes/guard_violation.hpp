// guard-violation: the guard has found a faulty block.
#pragma once

#include "../render_violation.hpp"
#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool explain_guard_violation(const analysis& seen, verdict_draft& out) {
  const incident& crash = seen.crash;
  if (crash.violated == nullptr || seen.blames_hook) return false;
  if (!seen.blames_heap) {
    out.made.layer = guard_layer.id;
    out.say(verdict_kind::heap_corruption,
            "the fault is in no allocator, but the guard has found a damaged block");
  } else if (crash.said.speaker == &guard_layer) {
    out.say(verdict_kind::heap_corruption, "{} found a bug: {}",
            {accuse_allocator(seen, out), headline_of(out.memory(), *crash.violated)});
  } else {
    out.say(verdict_kind::heap_corruption, "{} {}, and the guard has found a damaged block",
            {accuse_allocator(seen, out), what_allocator_did(seen)});
  }
  advise_on_heap(seen, out);
  return true;
}

HOOKCHECK_DETAIL_COLD_END
