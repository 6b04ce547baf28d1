// known-defect: this version or pairing of layers has a documented fault.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The listener that gets its events from the hook on `way`, or null.
inline const object* fed_from(const snapshot& process, const route& way) {
  for (const listener& each : process.listeners) {
    if (each.fed_by != nullptr && each.fed_by == final_hop(way).owner) return each.owner;
  }
  return nullptr;
}

/// A defect, and who has it.
struct found_defect {
  const object* owner;  ///< null if nobody
  const object* partner;
  const route* way;  ///< null for a defect that is in no hook
  defect_case details;
};

/// A defect in a hook counts only where that hook really is on the function.
inline found_defect look_for_defect(const snapshot& process, const layer& kind, const defect& fault,
                                    arena& memory) {
  const object* partner =
      fault.partner == nullptr ? nullptr : first_object(process, *fault.partner);
  if (fault.partner != nullptr && (partner == nullptr || !is_live(process, *partner))) return {};
  found_defect found{nullptr, partner, nullptr, {}};
  const auto has_it = [&](const object* owner) {
    if (!is(owner, kind) || (fault.fixed_in != 0 && owner->version.newest >= fault.fixed_in))
      return false;
    found.owner = owner;
    if (fault.examine != nullptr) found.details = fault.examine(process, *owner, memory);
    return fault.examine == nullptr || !found.details.proof.empty();
  };
  for (const object& each : fault.entry == nullptr ? process.objects : list<object>{}) {
    if (has_it(&each)) return found;
  }
  for (const route& way : routes_of(process, fault.entry)) {
    found.way = &way;
    if ((partner == nullptr || final_hop(way).how == mechanism::patch) &&
        has_it(fault.by_hand_over ? fed_from(process, way) : final_hop(way).owner))
      return found;
  }
  return {};
}

inline void cure_defect(const defect& fault, const found_defect& found, draft& out) {
  for (const cure& each : found.details.cures) out.offer(each);
  if (!fault.offer.words.empty()) out.offer(fault.offer);
}

inline void find_defect(const snapshot& process, const layer& kind, const defect& fault,
                        findings& out) {
  // Real messages have then shown whether it does harm, and stale-transfer names it.
  if (fault.loses_events && !process.transfers.empty()) return;
  const found_defect found = look_for_defect(process, kind, fault, out.memory);
  if (found.owner == nullptr) return;
  draft known{out, fault.level};
  known.layer(found.owner);
  if (found.partner != nullptr) known.layer(found.partner);
  if (found.way != nullptr) known.route(*found.way);
  if (!found.details.proof.empty()) known.proof("{}", {found.details.proof});
  if (fault.reference != nullptr) known.proof("reported as {}", {fault.reference});
  cure_defect(fault, found, known);
  known.submit(fault.risk, fault.summary);
}

inline void find_known_defects(const snapshot& process, findings& out) {
  for (const layer* kind : known_layers) {
    for (const defect& fault : kind->defects) find_defect(process, *kind, fault, out);
  }
}

HOOKCHECK_DETAIL_PLAIN_END
