// lost-events: a layer that listens for unmaps was not told of one.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline void report_lost_events(const snapshot& process, const listener& subscriber, findings& out) {
  const text victim = subscriber.owner->kind->name;
  draft lost{out, subscriber.depended_on ? severity::error : severity::note};
  lost.layer(subscriber.owner);
  if (!subscriber.depended_on) {
    lost.proof("nothing has subscribed to the unmap events of {}", {victim});
  } else if (subscriber.client == nullptr) {
    lost.proof("{} has a live registration cache", {victim});
  } else {
    lost.proof("{} has subscribed to the unmap events of {}", {subscriber.client->name, victim});
  }
  for (const delivery& trial : subscriber.deliveries) {
    if (trial.arrived) continue;
    const object* interposer = last_hop(*trial.way).owner;
    lost.layer(interposer);
    lost.route(*trial.way);
    lost.proof(interposer == process.libc
                   ? "a test page was given up by {}, and {} heard nothing"
                   : "a test page was given up by {}, and {} heard nothing: {} has that function",
               {label_of(trial.way->entry), victim, title_of(interposer)});
    cure_lost_events(process, subscriber.owner, interposer, lost);
  }
  lost.submit(subscriber.depended_on
                  ? "a transfer can silently use pages that you have freed"
                  : "none today; a registration cache that starts later would go stale",
              "{} is not told when memory is unmapped", {victim});
}

/// A layer that caches registrations must hear of every unmap, or it reuses a stale one.
inline void find_lost_events(const snapshot& process, findings& out) {
  for (const listener& subscriber : process.listeners) {
    const text name = subscriber.owner->kind->name;
    if (heard_everything(subscriber)) {
      out.clear("{} hears every test unmap", {name});
    } else if (!subscriber.deliveries.empty()) {
      report_lost_events(process, subscriber, out);
    } else if (!subscriber.depended_on) {
      out.clear("{} is loaded, but is not watching unmaps", {name});
    }
  }
  for (const layer* kind : known_layers) {
    const text fact = kind->rule_out == nullptr ? "" : kind->rule_out(process, *kind, out.memory);
    if (!fact.empty()) out.clear("{}", {fact});
  }
}

HOOKCHECK_DETAIL_COLD_END
