// Cures that several rules offer.
#pragma once

#include "../layers/known.hpp"
#include "draft.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// What `kind` has for that purpose in `release`.
[[gnu::noinline]] inline list<cure> cures_of(const snapshot& process, const layer& kind,
                                             const version& release, purpose goal,
                                             const object* other, arena& memory) {
  list<cure> found;
  for (const remedy& each : kind.remedies) {
    cure it = each.offer;
    if (each.goal == goal && release.newest >= each.since &&
        (each.if_set == nullptr || !setting_of(process, each.if_set).empty()) &&
        (each.fits == nullptr || each.fits(process, other, it, memory)))
      found.push(memory, it);
  }
  return found;
}

/// Offers those, and says whether there were any.
inline bool cure_by_layer(const snapshot& process, const layer& kind, const version& release,
                          purpose goal, const object* other, draft& out) {
  const list<cure> found = cures_of(process, kind, release, goal, other, out.memory());
  for (const cure& it : found) out.offer(it);
  return !found.empty();
}

inline bool cure_by_layer(const snapshot& process, const object* owner, purpose goal, draft& out,
                          const object* other = nullptr) {
  return owner != nullptr &&
         cure_by_layer(process, layer_of(owner), owner->version, goal, other, out);
}

/// `LD_PRELOAD` as it is, but without `unwanted`, and between `first` and `last` if not empty.
[[gnu::noinline]] inline cure preloading(const snapshot& process, text first,
                                         range<const object*> unwanted, text last, arena& memory) {
  writer kept{memory};
  kept.add(first);
  for (const object& each : process.objects) {
    bool keep = !each.preloaded_as.empty() && !starts_with(each.name, "libhookcheck-");
    for (const object* other : unwanted) keep = keep && other != &each;
    if (!keep) continue;
    kept.separate(":");
    kept.add(each.preloaded_as);
  }
  if (!last.empty()) kept.separate(":");
  kept.add(last);
  const text line = format(memory, "export LD_PRELOAD={}", {shell_word(memory, kept.result())});
  return command(kept.result().empty() ? "unset LD_PRELOAD" : line);
}

inline void cure_by_preloading(const snapshot& process, text wanted, const object* unwanted,
                               draft& out) {
  out.offer(preloading(process, "", {&unwanted, 1}, wanted, out.memory()));
}

/// False if `unwanted` did not come in by `LD_PRELOAD`.
inline bool cure_by_unloading(const snapshot& process, const object* unwanted, draft& out) {
  if (unwanted == nullptr || unwanted->preloaded_as.empty()) return false;
  cure_by_preloading(process, "", unwanted, out);
  return true;
}

/// Offers to take `owner` off the heap's entry points, in the way that fits how it got there.
[[gnu::noinline]] inline void cure_by_removing_heap(const snapshot& process, const object* owner,
                                                    draft& out) {
  if (owner == nullptr || owner == process.libc ||
      cure_by_layer(process, owner, purpose::remove_heap, out) ||
      cure_by_unloading(process, owner, out))
    return;
  out.advise(owner->is_program
                 ? "build {} without its own allocation functions, or have it replace them all"
             : owner->opened_with == nullptr ? "link the program without {}"
                                             : "do not load {}",
             {owner->name});
}

HOOKCHECK_DETAIL_PLAIN_END
