// Cures that several rules offer.
#pragma once

#include "../layers/known.hpp"
#include "draft.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Offers what `kind` has for that purpose in `release`, and says whether there was any.
[[gnu::noinline]] inline bool cure_by_layer(const snapshot& process, const layer& kind,
                                            const version& release, purpose goal,
                                            const object* other, draft& out) {
  bool any = false;
  for (const remedy& each : kind.remedies) {
    cure it = each.offer;
    if (each.goal != goal || release.newest < each.since ||
        (each.if_set != nullptr && setting_of(process, each.if_set).empty()) ||
        (each.fits != nullptr && !each.fits(process, other, it, out.memory())))
      continue;
    out.offer(it);
    any = true;
  }
  return any;
}

[[gnu::noinline]] inline bool cure_by_layer(const snapshot& process, const object* owner, purpose goal, draft& out,
                          const object* other = nullptr) {
  return owner != nullptr &&
         cure_by_layer(process, layer_of(owner), owner->version, goal, other, out);
}

/// Offers `LD_PRELOAD` as it is, but with `wanted` unless that is empty, and without `unwanted`.
[[gnu::noinline]] inline void cure_by_preloading(const snapshot& process, text wanted,
                                                 const object* unwanted, draft& out) {
  writer kept{out.memory()};
  for (const object& each : process.objects) {
    if (each.preloaded_as.empty() || &each == unwanted || starts_with(each.name, "libhookcheck-"))
      continue;
    kept.separate(":");
    kept.add(each.preloaded_as);
  }
  if (!wanted.empty()) kept.separate(":");
  kept.add(wanted);
  const text line =
      format(out.memory(), "export LD_PRELOAD={}", {shell_word(out.memory(), kept.result())});
  out.offer(command(kept.result().empty() ? "unset LD_PRELOAD" : line));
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

/// Offers to stop `interposer` from taking the mapping calls from `victim`.
inline void cure_lost_events(const snapshot& process, const object* victim,
                             const object* interposer, draft& out) {
  if (!cure_by_layer(process, interposer, purpose::unpatch, out) && interposer != nullptr &&
      interposer != process.libc && !cure_by_unloading(process, interposer, out)) {
    out.advise("run without {}, or load it before {} sets its hooks",
               {interposer->name, title_of(victim)});
  }
  cure_by_layer(process, interposer, purpose::share_hooks, out, victim);
  cure_by_layer(process, victim, purpose::hear_otherwise, out);
  if (!out.has_cure() && !cure_by_layer(process, victim, purpose::drop_cache, out))
    out.advise("run without the registration cache of {}", {title_of(victim)});
}

HOOKCHECK_DETAIL_COLD_END
