// allocator-fault: an allocator or a checker has faulted, or has found damage.
#pragma once

#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool explain_allocator_fault(const analysis& seen, verdict_draft& out) {
  if (!seen.blames_heap) return false;
  const abort_message& said = seen.crash.said;
  const layer* speaker = said.kind == message_kind::diagnostic ? said.speaker : nullptr;
  const text title = accuse_allocator(seen, out);
  if (speaker == &guard_layer) {
    out.say(verdict_kind::heap_corruption,
            "{} stopped the program at a bug; its report names the block", {title});
    rerun_request wanted{};
    wanted.guards_heap = wanted.is_thorough = true;
    out.advise(rerun(out.memory(), seen.job, wanted, "stops at the bad access itself"));
    return true;
  }
  out.say(verdict_kind::heap_corruption,
          "{} {}, which points to an overrun, a stale pointer or a bad free in the program, or to "
          "a split heap",
          {title, what_allocator_did(seen)});
  if (speaker != nullptr && !speaker->signs.reports.empty()) {
    advise_inspection(seen, out, "finds a split heap; else mend what the report shows");
  } else {
    advise_on_heap(seen, out);
  }
  return true;
}

HOOKCHECK_DETAIL_COLD_END
