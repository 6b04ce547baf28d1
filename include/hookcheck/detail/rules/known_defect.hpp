// known-defect: this version or pairing of layers has a documented fault.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// The listener that gets its events from the hook on `way`, or null.
inline const object* fed_from(const snapshot& process, const route& way) {
  for (const listener& each : process.listeners) {
    if (each.fed_by != nullptr && each.fed_by == final_hop(way).owner) return each.owner;
  }
  return nullptr;
}

/// A defect counts only where the layer's hook really is on the function.
inline void find_defect(const snapshot& process, const layer& kind, const defect& fault,
                        findings& out) {
  const object* partner =
      fault.partner == nullptr ? nullptr : first_object(process, *fault.partner);
  if (fault.partner != nullptr && (partner == nullptr || !is_live(process, *partner))) return;
  for (const route& way : routes_of(process, fault.entry)) {
    const object* owner = fault.by_hand_over ? fed_from(process, way) : final_hop(way).owner;
    if (!is(owner, kind) || (partner != nullptr && final_hop(way).how != mechanism::patch) ||
        (fault.fixed_in != 0 && owner->version.newest >= fault.fixed_in))
      continue;
    draft known{out, fault.level};
    known.layer(owner);
    if (partner != nullptr) known.layer(partner);
    known.route(way);
    known.proof("reported as {}", {fault.reference});
    known.offer(fault.offer);
    return known.submit(fault.risk, fault.summary);
  }
}

inline void find_known_defects(const snapshot& process, findings& out) {
  for (const layer* kind : known_layers) {
    for (const defect& fault : kind->defects) find_defect(process, *kind, fault, out);
  }
}

HOOKCHECK_DETAIL_COLD_END
