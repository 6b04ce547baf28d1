// An inspection that repairs what it can, and then tries again.
#pragma once

#include "../repair/relays.hpp"
#include "inspection.hpp"
#include "options.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline constexpr text no_relay_possible =
    "not repaired: no library both sees these calls and can pass them on";

/// Has each error say that it stands although a repair was asked for. `why_deaf` is for a cache
/// that still misses events.
inline void mark_unrepaired(result& report, arena& memory, text why_deaf) {
  for (finding& each : report.findings) {
    if (each.level != severity::error) continue;
    list<text> evidence;
    for (const text line : each.evidence) evidence.push(memory, line);
    evidence.push(memory, lists("lost-events stale-transfer displaced-hook", each.id)
                              ? why_deaf
                              : "not repaired: a repair only tells caches of released memory");
    if (!memory.exhausted()) each.evidence = evidence;
  }
}

[[gnu::noinline]] inline inspection* run_repair(const inspection* earlier) {
  const errno_keeper keep_errno;
  inspection* done = run_inspection(earlier);
  if (done == nullptr) return nullptr;
  // Without a second inspection nothing shows that the events arrive, and the errors stand.
  if (inspection* again = relay_lost_events(done->process) ? run_inspection(earlier) : nullptr) {
    release(done);
    done = again;
  }
  mark_unrepaired(done->outcome, done->memory, no_relay_possible);
  return done;
}

inline inspection* inspect_as_asked(const inspection* earlier, const options& asked) {
  return asked.repairs ? run_repair(earlier) : run_inspection(earlier);
}

HOOKCHECK_DETAIL_PLAIN_END
