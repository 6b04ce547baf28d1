// lost-events: memory can leave by a way that a listener does not hear of.
#pragma once

#include "event_cures.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Adds the name of a call to a list for people, to whom `mmap64` is `mmap`.
inline void name_call(list<text>& names, entry_id entry, arena& memory) {
  names.insert(memory, label_of(entry == mmap64_entry ? mmap_entry : entry));
}

inline void prove_dependence(const listener& subscriber, draft& lost) {
  const text victim = subscriber.owner->kind->name;
  if (subscriber.may_be_depended_on && !subscriber.depended_on) {
    lost.proof("{} does not say whether it has a registration cache", {subscriber.owner->name});
  } else if (!subscriber.depended_on) {
    lost.proof("no library has asked {} to be told when memory is released", {victim});
  } else if (subscriber.client != nullptr) {
    lost.proof("{} has asked {} to be told when memory is released",
               {subscriber.client->name, victim});
  } else if (subscriber.fed_by != nullptr) {
    lost.layer(subscriber.fed_by);
    lost.proof("{} has a live registration cache, which is told only what {} passes on",
               {victim, title_of(subscriber.fed_by)});
  } else {
    lost.proof(subscriber.hears == hearing::by_munmap
                   ? "{} keeps a registration cache fresh by a munmap of its own, in {}"
                   : "{} has a live registration cache",
               {victim, subscriber.owner->name});
  }
}

/// The layer whose events a repair has passed on to `subscriber`, if those have ended; or null.
inline const object* ended_source(const snapshot& process, const listener& subscriber) {
  for (const listener& source : process.listeners) {
    if (source.owner->kind->events_end != nullptr && !source.is_at_work &&
        is_relayed(process, source.owner, subscriber))
      return source.owner;
  }
  return nullptr;
}

struct loss_verdict {
  severity level;
  const char* risk;
};

/// A lost event is an error only if a transfer of this job can come to harm by it.
inline loss_verdict judge_loss(const snapshot& process, const listener& subscriber) {
  constexpr const char* wrong_data = "a transfer can silently use pages that you have freed";
  if (!subscriber.depended_on && !subscriber.may_be_depended_on)
    return {severity::note, "none today; a registration cache that starts later would go stale"};
  if (!misses_releases(process, subscriber))
    return {severity::note, "none, unless the program maps over a buffer that it has sent from"};
  if (!subscriber.depended_on) return {severity::warning, wrong_data};
  if (subscriber.use.carries == traffic::none)
    return {severity::note, "none; no transfer can use a stale registration there"};
  if (!is_in_use(process, subscriber))
    return {severity::note, "none for this program, which makes no one-sided transfers"};
  if (ended_source(process, subscriber) != nullptr)
    return {severity::warning, "a transfer from now on can silently use pages that you have freed"};
  return {severity::error, subscriber.use.carries == traffic::one_sided
                               ? "a one-sided transfer can silently use pages that you have freed"
                               : wrong_data};
}

/// Says until when a repair lasts, where that is not the end of the process.
inline void prove_end_of_repair(const snapshot& process, const listener& subscriber, draft& lost) {
  for (const hand_over& each : process.relays) {
    const char* end = layer_of(each.source).events_end;
    if (end != nullptr && is_relayed(process, each.source, subscriber))
      lost.proof("the repair ends with {}, after which {} no longer says when memory is released",
                 {end, each.source->kind->name});
  }
}

/// Tells of all the losses that end where `first` does, and are known in the same way.
inline void prove_losses_like(const snapshot& process, const listener& subscriber,
                              const delivery& first, draft& lost) {
  const object* end = carried_out_at(process, *first.way).owner;
  list<text> names;
  for (const delivery& one : subscriber.deliveries) {
    if (is_loss(process, one, subscriber) && one.tried == first.tried &&
        carried_out_at(process, *one.way).owner == end)
      name_call(names, one.way->entry, lost.memory());
  }
  const text calls = enumerate(lost.memory(), names);
  const text victim = subscriber.owner->kind->name;
  if (!first.tried) {
    lost.proof("calls to {} end in {}, which does not tell {}", {calls, title_of(end), victim});
  } else {
    lost.proof(end == process.libc
                   ? "a test page was released by {}, and {} was not told"
                   : "a test page was released by {}, and {} was not told: {} has taken over",
               {calls, victim, title_of(end)});
  }
  const object* culprit = culprit_on(process, *first.way);
  if (culprit != nullptr && culprit != end) {
    lost.proof("the hook went on the {} of {}, and libc's has none",
               {label_of(first.way->entry), title_of(culprit)});
  }
  lost.layer(culprit == nullptr ? end : culprit);
}

inline void prove_takers(const snapshot& process, const listener& subscriber, draft& lost) {
  list<text> by_heap;
  list<const object*> callers;
  for (const delivery& one : subscriber.deliveries) {
    if (!is_loss(process, one, subscriber)) continue;
    if (subscriber.hears == hearing::by_hooks && is_glibc_heaps_way(process, *one.way))
      name_call(by_heap, one.way->entry, lost.memory());
    for (const object* caller : one.way->callers) {
      if (can_give_up(*caller, *one.way, subscriber)) callers.insert(lost.memory(), caller);
    }
  }
  if (!by_heap.empty())
    lost.proof("glibc's free gives memory back by {}", {enumerate(lost.memory(), by_heap)});
  if (!callers.empty()) lost.proof("such calls are in {}", {names_of(lost.memory(), callers)});
}

inline std::size_t count_losses(const snapshot& process, const listener& subscriber) {
  std::size_t count = 0;
  for (const delivery& one : subscriber.deliveries)
    count += is_loss(process, one, subscriber) ? 1U : 0U;
  return count;
}

/// `unaided` is `now` in `bare`, the process without its repairs, for which the cures are.
inline void report_lost_events(const snapshot& process, const listener& now, const snapshot& bare,
                               const listener& unaided, findings& out) {
  const bool repaired = is_deaf_cache(bare, unaided) && !is_deaf_cache(process, now);
  const listener& subscriber = repaired ? unaided : now;
  const loss_verdict verdict =
      repaired ? loss_verdict{severity::note, "none for memory that is released after the repair"}
               : judge_loss(process, subscriber);
  draft lost{out, verdict.level};
  lost.layer(subscriber.owner);
  prove_dependence(subscriber, lost);
  if (!subscriber.use.why.empty()) lost.proof("{}", {subscriber.use.why});
  bool only_trimming = true;
  for (const delivery& one : subscriber.deliveries) {
    if (!is_loss(process, one, subscriber)) continue;
    only_trimming = only_trimming && (moves_break(one.way->entry) || only_maps_over(*one.way));
    lost.route(*one.way);
    prove_losses_like(process, subscriber, one, lost);
  }
  prove_takers(process, subscriber, lost);
  cure_lost_events(bare, unaided, lost);
  if (repaired) {
    lost.mark_repaired(
        "since the repair the cache is told of those calls, as a test page has shown");
  } else if (count_losses(process, now) < count_losses(bare, unaided)) {
    lost.proof("a repair tells it of other calls that it missed");
  }
  prove_end_of_repair(process, subscriber, lost);
  lost.submit(verdict.risk, "{}{} is not told when {}",
              {ended_source(process, subscriber) != nullptr ? "the repair has ended, and " : "",
               subscriber.owner->kind->name,
               !misses_releases(process, subscriber) ? "memory is mapped over"
               : only_trimming                       ? "the heap is trimmed"
                                                     : "memory is unmapped"});
}

/// Names the calls that arrive by every route that is taken, unless a test page was lost.
inline void clear_ways(const snapshot& process, const listener& subscriber, findings& out) {
  list<text> tried;
  list<text> traced;
  for (const delivery& one : subscriber.deliveries) {
    if (one.tried && is_loss(process, one, subscriber)) return;
    bool whole = one.arrived;
    for_each_way(process, [&](const route& way) {
      const delivery* known = delivery_by(subscriber, &way);
      if (way.entry == one.way->entry && (known == nullptr || !known->arrived))
        whole = whole && !concerns(process, way, subscriber);
    });
    if (whole) name_call(one.tried ? tried : traced, one.way->entry, out.memory);
  }
  if (tried.empty() && traced.empty()) return;
  out.clear(
      tried.empty() ? "{} {}gets the calls to {}"
      : traced.empty()
          ? "{} was told of each test page that was released, by {}"
          : "{} was told of each test page that was released, by {}, and gets the calls to {}",
      {subscriber.owner->kind->name, enumerate(out.memory, tried), enumerate(out.memory, traced)});
}

/// Whether another listener tells the story of `subscriber`: a deaf cache that it feeds, or a copy
/// of the same layer that is at work while this one is idle.
inline bool is_told_of_elsewhere(const snapshot& process, const listener& subscriber) {
  for (const listener& other : process.listeners) {
    if (subscriber.depended_on || !other.depended_on) continue;
    if (other.fed_by == subscriber.owner ? loses_events(process, other)
                                         : other.owner->kind == subscriber.owner->kind)
      return true;
  }
  return false;
}

/// A layer that caches registrations must hear of every unmap, or it reuses a stale one.
inline void find_lost_events(const snapshot& process, findings& out) {
  const snapshot bare = without_relays(process, out.memory);
  for (const listener& subscriber : process.listeners) {
    const listener& unaided = bare.listeners.begin()[&subscriber - process.listeners.begin()];
    if (is_told_of_elsewhere(bare, unaided)) continue;
    const text name = subscriber.owner->kind->name;
    const bool loses = loses_events(process, subscriber);
    if (loses || is_deaf_cache(bare, unaided))
      report_lost_events(process, subscriber, bare, unaided, out);
    if (subscriber.hears == hearing::by_kernel) {
      out.clear("the kernel itself tells {} whenever memory is released", {name});
    } else if (subscriber.deliveries.empty() && !subscriber.depended_on) {
      out.clear("{} is loaded, but does not track released memory", {name});
    } else if (!loses || !subscriber.depended_on) {
      clear_ways(process, subscriber, out);
    }
  }
  for (const layer* kind : known_layers) {
    const text fact = kind->rule_out == nullptr ? "" : kind->rule_out(process, *kind, out.memory);
    if (!fact.empty()) out.clear("{}", {fact});
  }
}

HOOKCHECK_DETAIL_PLAIN_END
