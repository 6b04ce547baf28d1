// Cures for a cache that does not hear. Each is one step that leaves no cache deaf.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool is_deaf_cache(const snapshot& process, const listener& subscriber) {
  return subscriber.depended_on && loses_events(process, subscriber);
}

inline const listener* deaf_cache_in(const snapshot& process, const object* owner) {
  for (const listener& each : process.listeners) {
    if (each.owner == owner && is_deaf_cache(process, each)) return &each;
  }
  return nullptr;
}

/// Who keeps the calls on `way` from a listener. Where they reach libc unhooked, it is the object
/// whose function of that name got the patch in libc's place; null if there is none.
[[gnu::noinline]] inline const object* culprit_on(const snapshot& process, const route& way) {
  const object* end = carried_out_at(process, way).owner;
  if (end != process.libc) return end;
  for (const route& other : routes_of(process, way.entry)) {
    if (last_hop(other).how == mechanism::patch) return first_hop(other).owner;
  }
  return nullptr;
}

/// All who must give way before `victim` hears. Without a library the process takes other ways, as
/// when glibc's heap comes into use, so then the patchers on those count too.
[[gnu::noinline]] inline list<const object*> culprits_for(const snapshot& process,
                                                          const listener& victim, arena& memory) {
  list<const object*> found;
  bool unloads = false;
  for (const delivery& one : victim.deliveries) {
    if (!is_loss(process, one, victim)) continue;
    const object* culprit = culprit_on(process, *one.way);
    found.insert(memory, culprit);
    unloads = unloads || !layer_of(culprit).never_chains;
  }
  for (const delivery& one : victim.deliveries) {
    const object* culprit = unloads && !one.arrived ? culprit_on(process, *one.way) : nullptr;
    if (layer_of(culprit).never_chains) found.insert(memory, culprit);
  }
  return found;
}

/// The first that `owner` has for that purpose; its words are empty if there is none.
[[gnu::noinline]] inline cure first_cure(const snapshot& process, const object* owner, purpose goal,
                                         const object* other, arena& memory) {
  const list<cure> found =
      owner == nullptr ? list<cure>{}
                       : cures_of(process, layer_of(owner), owner->version, goal, other, memory);
  return found.empty() ? cure{} : found[0];
}

/// Takes `culprits` off the mapping calls of `victim`. Its words are empty if one is unknown.
[[gnu::noinline]] inline cure removal_of(const snapshot& process,
                                         const list<const object*>& culprits, const object* victim,
                                         arena& memory) {
  cure whole{};
  list<const object*> unloaded;
  for (const object* each : culprits) {
    if (each == nullptr || each == victim) return {};
    cure part = first_cure(process, each, purpose::unpatch, victim, memory);
    if (part.words.empty() && !each->preloaded_as.empty()) {
      unloaded.push(memory, each);
    } else if (part.words.empty()) {
      part = advice(format(memory, "run without the mapping functions of {}", {each->name}));
    }
    whole = join_cures(memory, whole, part);
  }
  if (unloaded.empty()) return whole;
  cure unloading = preloading(process, "", unloaded, "", memory);
  unloading.price = format(memory, "the job then runs without {}", {names_of(memory, unloaded)});
  return join_cures(memory, unloading, whole);
}

inline cure without_cache(const snapshot& process, const listener& subscriber, arena& memory) {
  const object* owner = subscriber.owner;
  const cure own = first_cure(process, owner, purpose::drop_cache, owner, memory);
  if (!own.words.empty()) return own;
  return advice(format(memory, "run without the registration cache of {}",
                       {title_of(subscriber.client == nullptr ? owner : subscriber.client)}));
}

/// Offers `step`, which cures `victim` and ends the hooks of `removed`, together with the end of
/// any other cache that it would leave deaf.
[[gnu::noinline]] inline void offer_whole(const snapshot& process, const listener& victim,
                                          cure step, const list<const object*>& removed,
                                          draft& out) {
  if (step.words.empty()) return;
  list<const layer*> settled;
  settled.push(out.memory(), victim.owner->kind);
  for (const listener& other : process.listeners) {
    if (!is_deaf_cache(process, other) || removed.contains(other.owner) ||
        settled.contains(other.owner->kind))
      continue;
    bool stays_deaf = false;
    for (const object* culprit : culprits_for(process, other, out.memory()))
      stays_deaf = stays_deaf || !removed.contains(culprit);
    if (!stays_deaf) continue;
    settled.push(out.memory(), other.owner->kind);
    step = join_cures(out.memory(), step, without_cache(process, other, out.memory()));
  }
  out.offer(step);
}

inline void cure_lost_events(const snapshot& process, const listener& victim, draft& out) {
  arena& memory = out.memory();
  const object* owner = victim.owner;
  if (victim.hears == hearing::by_munmap) {
    out.offer(preloading(process, owner->path, {&owner, 1}, "", memory));
    if (victim.depended_on) out.offer(without_cache(process, victim, memory));
    return;
  }
  const list<const object*> culprits = culprits_for(process, victim, memory);
  const cure removal = removal_of(process, culprits, owner, memory);
  offer_whole(process, victim, removal, culprits, out);
  if (culprits.size() == 1) {
    offer_whole(process, victim,
                first_cure(process, culprits[0], purpose::share_hooks, owner, memory), culprits,
                out);
  }
  offer_whole(process, victim, first_cure(process, owner, purpose::hear_otherwise, nullptr, memory),
              {}, out);
  // The end of the victim's cache is worth offering where a culprit, or its sound cache, is of use.
  bool costs_nothing = removal.is_command;
  for (const object* each : culprits) {
    const listener* own = listener_in(process, each);
    costs_nothing =
        costs_nothing && own != nullptr && (!own->depended_on || is_deaf_cache(process, *own));
  }
  if (!costs_nothing) offer_whole(process, victim, without_cache(process, victim, memory), {}, out);
}

HOOKCHECK_DETAIL_COLD_END
