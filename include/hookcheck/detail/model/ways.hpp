// The ways by which memory leaves a process, who can take them, and where they end.
#pragma once

#include "queries.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The route that starts in libc's own function, or null.
[[gnu::noinline]] inline const route* libc_route(const snapshot& process, entry_id entry) {
  const range<route> inner = process.inner_routes;
  for (const range<route> ways : {routes_of(process, entry), inner}) {
    for (const route& way : ways) {
      const hop& first = first_hop(way);
      if (way.entry == entry && first.how == mechanism::symbol && first.owner == process.libc)
        return &way;
    }
  }
  return nullptr;
}

/// The last hop, also past a wrapper.
inline const hop& final_hop(const route& way) {
  return last_hop(way.continues == nullptr ? way : *way.continues);
}

/// The part of `way` behind a wrapper, if there is more to it than libc.
inline const route* hooks_beneath(const route& way) {
  return way.continues != nullptr && way.continues->hops.size() > 1 ? way.continues : nullptr;
}

inline bool moves_break(entry_id entry) { return entry == brk_entry || entry == sbrk_entry; }

/// Where a mapping call is carried out. libc's `sbrk` goes on to its `brk`.
[[gnu::noinline]] inline const hop& carried_out_at(const snapshot& process, const route& way) {
  const route* next = way.entry == sbrk_entry && final_hop(way).owner == process.libc
                          ? libc_route(process, brk_entry)
                          : nullptr;
  return final_hop(next == nullptr ? way : *next);
}

/// Calls `visit` for each route of the mapping calls, libc's inner ones too.
template <class Visit>
void for_each_way(const snapshot& process, Visit visit) {
  for (const list<route>& ways : {process.routes, process.inner_routes}) {
    for (const route& way : ways) {
      if (family_of(way.entry) == family::mapping) visit(way);
    }
  }
}

inline bool glibc_heap_serves(const snapshot& process) {
  for (const route& way : routes_of(process, malloc_entry)) {
    const hop& end = final_hop(way);
    const bool only_watched = end.how == mechanism::hook_variable && !has_heap(end.owner);
    if ((way.usual || !way.callers.empty()) &&
        (end.owner == process.libc || layer_of(end.owner).is_glibcs_heap || only_watched))
      return process.sole_heap == nullptr;
  }
  return false;
}

/// Whether glibc's `free` and `realloc` give memory back by `way`. They go through no slot.
[[gnu::noinline]] inline bool is_glibc_heaps_way(const snapshot& process, const route& way) {
  return (way.entry == munmap_entry || way.entry == mremap_entry || way.entry == madvise_entry ||
          way.entry == sbrk_entry) &&
         &way == libc_route(process, way.entry) && glibc_heap_serves(process);
}

/// Whether `caller` may give up, by `way`, memory that `subscriber` knows of. A listener's own
/// calls are its way past its hook. Of the layers that import `sbrk`, the allocators only raise the
/// break or tell their own cache, and the patchers only test their hooks.
inline bool can_give_up(const object& caller, const route& way, const listener& subscriber) {
  if (caller.is_program) return true;
  const layer& kind = layer_of(&caller);
  return &caller != subscriber.owner &&
         !(moves_break(way.entry) && (kind.has_heap || kind.never_chains));
}

/// Whether something that is loaded can take `way`.
[[gnu::noinline]] inline bool concerns(const snapshot& process, const route& way,
                                       const listener& subscriber) {
  for (const object* caller : way.callers) {
    if (can_give_up(*caller, way, subscriber)) return true;
  }
  return subscriber.hears == hearing::by_hooks && is_glibc_heaps_way(process, way);
}

inline bool is_loss(const snapshot& process, const delivery& one, const listener& subscriber) {
  return !one.arrived && concerns(process, *one.way, subscriber);
}

[[gnu::noinline]] inline bool loses_events(const snapshot& process, const listener& subscriber) {
  for (const delivery& one : subscriber.deliveries) {
    if (is_loss(process, one, subscriber)) return true;
  }
  return false;
}

/// Whether a transfer of this job can use a cache that depends on `subscriber`.
inline bool is_in_use(const snapshot& process, const listener& subscriber) {
  const traffic carries = subscriber.use.carries;
  return subscriber.depended_on &&
         (carries == traffic::any || (carries == traffic::one_sided && process.uses_windows));
}

/// Most code imports these calls to get new memory. They give up old memory only when they are told
/// to map over it, which of all callers only an allocator is known to do.
inline bool only_maps_over(const route& way) {
  for (const object* caller : way.callers) {
    if (has_heap(caller) && !layer_of(caller).never_chains) return false;
  }
  return way.entry == mmap_entry || way.entry == mmap64_entry || way.entry == shmat_entry;
}

/// Whether `subscriber` misses a call that is there to give memory up.
[[gnu::noinline]] inline bool misses_releases(const snapshot& process, const listener& subscriber) {
  for (const delivery& one : subscriber.deliveries) {
    if (is_loss(process, one, subscriber) && !only_maps_over(*one.way)) return true;
  }
  return false;
}

/// Whether an ordinary transfer of this job can meet a stale registration there.
inline bool is_deaf_cache(const snapshot& process, const listener& subscriber) {
  return is_in_use(process, subscriber) && misses_releases(process, subscriber);
}

/// Whether a repair passes on to `subscriber` the calls that end in `source`.
[[gnu::noinline]] inline bool is_relayed(const snapshot& process, const object* source,
                                         const listener& subscriber) {
  const object* sink = subscriber.fed_by == nullptr ? subscriber.owner : subscriber.fed_by;
  for (const hand_over& each : process.relays) {
    if (each.source == source && each.sink == sink) return true;
  }
  return false;
}

/// The process as it would be without a repair, which is what a lasting cure is for.
[[gnu::noinline]] inline snapshot without_relays(const snapshot& process, arena& memory) {
  snapshot bare = process;
  if (process.relays.empty()) return bare;
  bare.listeners = {};
  for (const listener& each : process.listeners) {
    listener unaided = each;
    unaided.deliveries = {};
    for (delivery one : each.deliveries) {
      one.arrived =
          one.arrived && !is_relayed(process, carried_out_at(process, *one.way).owner, each);
      unaided.deliveries.push(memory, one);
    }
    bare.listeners.push(memory, unaided);
  }
  return memory.exhausted() ? process : bare;
}

inline const delivery* delivery_by(const listener& subscriber, const route* way) {
  for (const delivery& one : subscriber.deliveries) {
    if (one.way == way) return &one;
  }
  return nullptr;
}

inline const listener* listener_in(const snapshot& process, const object* owner) {
  for (const listener& each : process.listeners) {
    if (each.owner == owner) return &each;
  }
  return nullptr;
}

HOOKCHECK_DETAIL_PLAIN_END
