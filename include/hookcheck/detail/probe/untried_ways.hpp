// Judging by its route each way that no test page has taken. It calls nothing.
#pragma once

#include "../model/ways.hpp"
#include "../sys/relocations.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Whether a test page has reached `subscriber` by a call that `hook` carried out.
inline bool was_told_by(const listener& subscriber, const object* hook) {
  for (const delivery& one : subscriber.deliveries) {
    if (one.tried && one.arrived && final_hop(*one.way).owner == hook) return true;
  }
  return false;
}

/// Whether a call that has come to `owner` can go no further. Only by a look-up can an object reach
/// the next definition of a name that it has itself.
inline bool is_dead_end(const snapshot& process, const object* owner) {
  if (owner == process.libc || layer_of(owner).never_chains) return true;
  // By now another thread may be closing what was opened late.
  return owner != nullptr && owner->opened_with == nullptr && !imports(owner->image, "dlsym") &&
         !imports(owner->image, "dlvsym");
}

/// A function that nobody has hooked, while `munmap` is heard, is one that this release leaves out.
inline bool is_own_gap(const snapshot& process, const listener& subscriber, entry_id entry) {
  if (entry == munmap_entry) return false;
  bool hooked = false;
  bool hears_munmap = false;
  for_each_way(process, [&](const route& way) {
    const delivery* known = delivery_by(subscriber, &way);
    hooked =
        hooked || (way.entry == entry && carried_out_at(process, way).how != mechanism::symbol);
    hears_munmap =
        hears_munmap || (way.entry == munmap_entry && known != nullptr && known->arrived);
  });
  return hears_munmap && !hooked;
}

inline void judge_by_route(snapshot& process, arena& memory, listener& subscriber,
                           const route& way) {
  const object* end = carried_out_at(process, way).owner;
  const bool is_hook = layer_of(end).never_chains;
  const bool arrives = passes_through(way, subscriber.owner) ||
                       (is_hook && (end == subscriber.owner || end == subscriber.fed_by ||
                                    was_told_by(subscriber, end)));
  if (arrives || is_dead_end(process, end)) {
    subscriber.deliveries.push(memory, {&way, arrives, false});
  } else if ((subscriber.depended_on || subscriber.may_be_depended_on) &&
             concerns(process, way, subscriber)) {
    leave_unchecked(process, memory,
                    format(memory, "whether {} is told of {} behind {}",
                           {title_of(subscriber.owner), label_of(way.entry), title_of(end)}),
                    "no harmless trial shows whether that passes the call on");
  }
}

inline void judge_untried_ways(snapshot& process, arena& memory) {
  for (listener& subscriber : process.listeners) {
    const bool idle = subscriber.deliveries.empty() && !subscriber.depended_on;
    if (subscriber.hears == hearing::by_kernel || (subscriber.hears == hearing::by_hooks && idle))
      continue;
    for_each_way(process, [&](const route& way) {
      if (delivery_by(subscriber, &way) == nullptr &&
          (subscriber.hears == hearing::by_hooks || way.entry == munmap_entry))
        judge_by_route(process, memory, subscriber, way);
    });
    list<delivery> kept;
    for (const delivery& one : subscriber.deliveries) {
      if (one.arrived || !is_own_gap(process, subscriber, one.way->entry)) kept.push(memory, one);
    }
    subscriber.deliveries = kept;
  }
}

HOOKCHECK_DETAIL_PLAIN_END
