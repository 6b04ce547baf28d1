// displaced-hook: a hook seen by an earlier inspection has been overwritten.
#pragma once

#include "event_cures.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// A layer that still hears, or that nobody listens to, has lost nothing.
inline bool misses_its_hook(const snapshot& process, const displacement& lost) {
  return family_of(lost.way->entry) != family::mapping ||
         listener_in(process, lost.owner) == nullptr ||
         deaf_cache_in(process, lost.owner) != nullptr;
}

inline void report_displacement(const snapshot& process, const displacement& first, findings& out) {
  const object* interposer = first.interposer.owner;
  const bool certain = layer_of(interposer).never_chains;
  draft displaced{out, certain ? severity::error : severity::warning};
  displaced.layer(first.owner);
  displaced.layer(interposer);
  list<text> entries;
  for (const displacement& lost : process.displacements) {
    if (lost.owner != first.owner || lost.interposer.owner != interposer) continue;
    displaced.route(*lost.way);
    entries.insert(out.memory, label_of(lost.way->entry));
  }
  displaced.proof("at the earlier inspection {} went to {}",
                  {enumerate(out.memory, entries, 8), title_of(first.owner)});
  displaced.proof(certain ? "{} never passes calls on to the hook that it replaces"
                          : "nothing shows that {} passes calls on to the hook that it replaced",
                  {title_of(interposer)});
  const listener* deaf = deaf_cache_in(process, first.owner);
  if (family_of(first.way->entry) == family::mapping && deaf != nullptr) {
    cure_lost_events(process, *deaf, displaced);
  } else if (family_of(first.way->entry) == family::mapping &&
             (certain || first.owner->kind != nullptr)) {
    list<const object*> culprits;
    culprits.push(out.memory, interposer);
    displaced.offer(removal_of(process, culprits, first.owner, out.memory));
  } else {
    displaced.advise("have {} call the hook that it replaces, or use only one of the two",
                     {title_of(interposer)});
  }
  displaced.submit(
      "the library that set it no longer sees these calls, and what it knows of memory goes stale",
      "{} has overwritten a hook of {}", {title_of(interposer), title_of(first.owner)});
}

inline void find_displaced_hooks(const snapshot& process, findings& out) {
  list<const object*> reported;
  for (const displacement& lost : process.displacements) {
    if (reported.contains(lost.owner) || !misses_its_hook(process, lost)) continue;
    reported.push(out.memory, lost.owner);
    report_displacement(process, lost, out);
  }
}

HOOKCHECK_DETAIL_PLAIN_END
