// Cures for a cache that does not hear. Each is one step that leaves no cache deaf, and the one
// that costs this job least comes first.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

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

/// What the job loses by a cure. The prices of a cure's parts add up.
namespace cost {
inline constexpr int nothing = 0;
inline constexpr int little = 1;  ///< a preloaded library, or the cache of one-sided transfers
inline constexpr int much = 2;    ///< the cache of its messages
}  // namespace cost

inline int cost_of_ending(const snapshot& process, const listener* cache) {
  if (cache == nullptr || !is_in_use(process, *cache)) return cost::nothing;
  return cache->use.carries == traffic::one_sided ? cost::little : cost::much;
}

struct costed_cure {
  cure step;
  int cost;
};

/// `it` cures `victim` and ends the hooks of `removed`. This adds the end of any other cache that
/// it would leave deaf, unless a component of `left_out` has opened that.
[[gnu::noinline]] inline costed_cure made_whole(const snapshot& process, const listener& victim,
                                                costed_cure it, const list<const object*>& removed,
                                                const object* left_out, arena& memory) {
  if (it.step.words.empty()) return it;
  list<const layer*> settled;
  settled.push(memory, victim.owner->kind);
  for (const listener& other : process.listeners) {
    if (!is_deaf_cache(process, other) || removed.contains(other.owner) ||
        settled.contains(other.owner->kind) ||
        (left_out != nullptr && other.use.opened_by == left_out))
      continue;
    bool stays_deaf = false;
    for (const object* culprit : culprits_for(process, other, memory))
      stays_deaf = stays_deaf || !removed.contains(culprit);
    if (!stays_deaf) continue;
    settled.push(memory, other.owner->kind);
    it.step = join_cures(memory, it.step, without_cache(process, other, memory));
    it.cost += cost_of_ending(process, &other);
  }
  return it;
}

inline list<costed_cure> cures_for(const snapshot& process, const listener& victim, arena& memory) {
  const object* owner = victim.owner;
  list<costed_cure> all;
  const auto add = [&](cure step, int price, const list<const object*>& removed,
                       const object* left_out = nullptr) {
    all.push(memory, made_whole(process, victim, {step, price}, removed, left_out, memory));
  };
  const int own_cost = cost_of_ending(process, &victim);
  if (const object* opener = victim.use.opened_by)
    add(first_cure(process, opener, purpose::leave_out, opener, memory), cost::nothing, {}, opener);

  const list<const object*> culprits = culprits_for(process, victim, memory);
  const cure removal = removal_of(process, culprits, owner, memory);
  int removal_cost = removal.is_command ? cost::nothing : cost::much;
  bool ends_sound_cache = !removal.is_command;
  for (const object* each : culprits) {
    const listener* own = listener_in(process, each);
    removal_cost += own == nullptr ? cost::little : cost_of_ending(process, own);
    ends_sound_cache = ends_sound_cache || own == nullptr ||
                       (is_in_use(process, *own) && !is_deaf_cache(process, *own));
  }
  add(removal, removal_cost, culprits);
  if (culprits.size() == 1) {
    const object* culprit = culprits[0];
    add(first_cure(process, culprit, purpose::share_hooks, owner, memory), removal_cost, culprits);
    add(first_cure(process, culprit, purpose::hear_otherwise, culprit, memory), cost::nothing,
        culprits);
  }
  add(first_cure(process, owner, purpose::hear_otherwise, owner, memory), cost::nothing, {});
  // The end of the victim's cache is worth offering where a culprit, or its sound cache, is of use.
  if (ends_sound_cache) add(without_cache(process, victim, memory), own_cost, {});
  return all;
}

inline void cure_lost_events(const snapshot& process, const listener& victim, draft& out) {
  if (victim.hears == hearing::by_munmap) {
    out.offer(preloading(process, victim.owner->path, {&victim.owner, 1}, "", out.memory()));
    if (victim.depended_on) out.offer(without_cache(process, victim, out.memory()));
    return;
  }
  const list<costed_cure> all = cures_for(process, victim, out.memory());
  int highest = 0;
  for (const costed_cure& each : all) highest = each.cost > highest ? each.cost : highest;
  // A cache that nothing uses is not worth the cache of the job's messages.
  if (victim.depended_on && !is_in_use(process, victim)) highest = cost::little;
  for (int price = 0; price <= highest; ++price) {
    for (const costed_cure& each : all) {
      if (each.cost == price && !each.step.words.empty()) out.offer(each.step);
    }
  }
}

HOOKCHECK_DETAIL_PLAIN_END
