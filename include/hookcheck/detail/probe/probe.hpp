// The trials, and when each is safe.
#pragma once

#include "alignment.hpp"
#include "displacements.hpp"
#include "heaps.hpp"
#include "test_unmap.hpp"
#include "untried_ways.hpp"
#include "wrappers.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Whether a heap trial may run code that another thread could unload without harm to itself.
inline bool has_late_heap(const snapshot& process) {
  for (const route& way : process.routes) {
    const object* owner = last_hop(way).owner;
    if (uses_heap(way.entry) && owner != nullptr && owner->opened_with != nullptr) return true;
  }
  return false;
}

inline void probe_listeners(snapshot& process, arena& memory, bool opened_late) {
  for (const object& each : process.objects) {
    if (!each.settled || (each.opened_with != nullptr) != opened_late) continue;
    if (layer_of(&each).listen != nullptr) each.kind->listen(process, memory, each, try_unmaps);
  }
}

/// Without a trial, a call is only known to be lost where it ends in a patch that never chains, and
/// where no repair may pass it on.
inline void judge_listeners_by_reading(snapshot& process, arena& memory) {
  for (const object& each : process.relays.empty() ? process.objects : list<object>{}) {
    if (each.settled && layer_of(&each).listens_by_reading)
      each.kind->listen(process, memory, each, nullptr);
  }
  for (listener& subscriber : process.listeners) {
    for_each_way(process, [&](const route& way) {
      if (layer_of(carried_out_at(process, way).owner).never_chains)
        judge_by_route(process, memory, subscriber, way);
    });
  }
}

/// The test unmaps go by the routes. Some heaps, and perhaps an unknown one, go by none.
inline void admit_raw_unmaps(snapshot& process, arena& memory) {
  const route* usual = usual_route(process, malloc_entry);
  const object* heap =
      usual == nullptr || usual->source == nullptr ? nullptr : heap_of(usual->source)->owner;
  if (heap == nullptr || !(layer_of(heap).unmaps_by_system_call ||
                           (heap->kind == nullptr && !heap->imported.contains(munmap_entry)))) {
    return;
  }
  for (const listener& subscriber : process.listeners) {
    if (!subscriber.depended_on || subscriber.hears != hearing::by_hooks) continue;
    leave_unchecked(process, memory,
                    format(memory, "whether {} is told when {} gives memory back",
                           {title_of(subscriber.owner), title_of(heap)}),
                    "that heap may unmap by raw system calls, which no hook sees");
  }
}

inline void probe(snapshot& process, arena& memory, loader_pause& loader, const snapshot* earlier) {
  if (memory.exhausted() || process.libc == nullptr) return;

  if (earlier != nullptr) {
    note_closed_libraries(process, memory, *earlier);
    probe_displacements(process, memory, *earlier);
  }
  if (process.sole_heap != nullptr) {
    leave_unchecked(process, memory, "heaps and alignment",
                    format(memory, "{} has put its own heap in place of every allocator",
                           {process.sole_heap->kind->name}));
  } else {
    assign_providers(process, memory);
  }
  if (process.is_ending) {
    judge_listeners_by_reading(process, memory);
    return leave_unchecked(process, memory, "alignment, unknown heaps and registration caches",
                           "no trial is safe in a process that is ending");
  }
  if (any_route_dangles(process)) {
    // An allocator may call any of the mapping functions, and they may call it.
    leave_unchecked(process, memory, "alignment, unknown heaps and registration caches",
                    "their trials could run into the dangling hook");
    return;
  }
  if (memory.exhausted()) return;
  probe_listeners(process, memory, true);
  // A profiler may hold a lock of its own in `malloc` while it waits for the loader's.
  if (!has_late_heap(process)) loader.resume();
  probe_listeners(process, memory, false);
  probe_heaps(process, memory);
  follow_wrappers(process);
  judge_untried_ways(process, memory);
  admit_undecided_heaps(process, memory);
  probe_alignment(process, memory);
  admit_raw_unmaps(process, memory);
}

HOOKCHECK_DETAIL_PLAIN_END
