// duplicate-runtime: the process has died in a runtime of which it has two copies.
#pragma once

#include "blame.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Whether the fault is in a copy, or in runtime code that a copy has called.
inline bool is_in_copy(const analysis& seen, const shared_runtime& kind) {
  for (const frame* one = seen.fault; seen.has(one) && one <= seen.own; ++one) {
    const object* owner = seen.owner_of(one);
    if (owner != nullptr && owner->copy_of == &kind) return true;
  }
  return false;
}

/// A runtime's templates put code that uses its variables into its callers.
inline bool is_in_inlined_copy(const analysis& seen, const duplicated_runtime& runtime,
                               arena& memory) {
  if (!runtime.kind->shares_variables) return false;
  const split_work split = find_split_work(*seen.process(), runtime, memory);
  for (const runtime_call& call : runtime.calls) {
    if (call.copy == split.started && call.caller == seen.owner_of(seen.own)) return true;
  }
  return false;
}

inline bool explain_duplicate_runtime(const analysis& seen, verdict_draft& out) {
  if (seen.process() == nullptr || seen.crash.is_stack_overflow || seen.has_suspect()) return false;
  for (const duplicated_runtime& runtime : seen.process()->duplicated_runtimes) {
    const bool is_inside = is_in_copy(seen, *runtime.kind);
    if (!is_inside && !is_in_inlined_copy(seen, runtime, out.memory())) continue;
    findings found{out.memory(), runtime.kind->finding, {}, {}};
    // Every uncaught exception ends in the C++ runtime.
    if (!report_meeting_copies(*seen.process(), runtime, found) && !seen.place.was_thrown) {
      found.id = "duplicate-runtime";
      report_loaded_copies(*seen.process(), runtime, severity::warning, found);
      out.admit("whether the two copies have met; the fault in one of them is the only sign");
    }
    if (found.items.empty()) continue;
    lead_with(found.items[0], verdict_kind::unrelated, seen, out);
    return true;
  }
  return false;
}

HOOKCHECK_DETAIL_COLD_END
