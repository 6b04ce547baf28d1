// From a snapshot to a result. A new rule is a file in this folder and a line here.
#pragma once

#include "../model/result.hpp"
#include "../model/snapshot.hpp"
#include "bypassed_cuda_hook.hpp"
#include "dangling_hook.hpp"
#include "dead_hook.hpp"
#include "displaced_hook.hpp"
#include "known_defect.hpp"
#include "legacy_mpi_heap.hpp"
#include "lost_events.hpp"
#include "misaligned_allocation.hpp"
#include "patch_overrun.hpp"
#include "shadowed_allocator.hpp"
#include "split_heap.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

using rule = void(const snapshot&, findings&);

inline constexpr rule* rules[] = {
    find_dangling_hooks, find_split_heaps,     find_misaligned_allocations, find_patch_overruns,
    find_lost_events,    find_displaced_hooks, find_bypassed_cuda_hooks,    find_legacy_mpi_heaps,
    find_dead_hooks,     find_known_defects,   find_shadowed_allocators,
};

inline text describe_allocator(const snapshot& process, arena& memory) {
  const route* usual = usual_route(process, malloc_entry);
  if (usual == nullptr) return "not known";
  if (process.valgrind != nullptr)
    return format(memory, "Valgrind's ({})", {process.valgrind->name});
  if (last_hop(*usual).state == reach::dangling) return "a dangling hook";
  const object* front = last_hop(*usual).owner;
  const object* heap = usual->source == nullptr ? front : heap_of(usual->source)->owner;
  if (is(front, guard_layer) && process.beneath_guard != nullptr) heap = process.beneath_guard;
  writer out{memory};
  out.add(heap != nullptr && heap->kind != nullptr ? "{} ({})" : "{}",
          {heap != nullptr && heap->kind == nullptr ? heap->path : title_of(heap),
           heap == nullptr ? "" : heap->path});
  if (heap != front) out.add(", behind {}", {title_of(front)});
  return out.result();
}

/// Named layers, and the other objects that calls pass through. The C++ runtime only forwards.
inline list<layer_record> record_layers(const snapshot& process, arena& memory) {
  list<const object*> on_routes;
  for (const route& way : process.routes) {
    for (const hop& step : way.hops) on_routes.insert(memory, step.owner);
  }
  list<layer_record> layers;
  if (process.libc == nullptr)
    layers.push(memory, {"glibc", true, process.host.program, process.host.glibc});
  for (const object& each : process.objects) {
    if (each.uses_guard && !is(&each, guard_layer))
      layers.push(memory, {guard_layer.id, !each.guard_is_idle, each.path, {}});
    if (each.has_static_cudart) layers.push(memory, {cuda_layer.id, true, each.path, {}});
    if (each.kind == nullptr && (each.is_cxx_runtime || !on_routes.contains(&each))) continue;
    const bool valgrind = is(&each, valgrind_layer);
    if (valgrind && process.valgrind != nullptr && &each != process.valgrind) continue;
    layers.push(memory,
                {layer_id(&each), valgrind || is_live(process, each), each.path, each.version});
  }
  return layers;
}

inline result judge(const snapshot& process, arena& memory) {
  findings found{memory, {}, {}};
  for (rule* apply : rules) apply(process, found);

  result made{};
  made.allocator = describe_allocator(process, memory);
  made.host = process.host;
  made.layers = record_layers(process, memory);
  made.routes.reserve(memory, process.routes.size());
  for (const route& way : process.routes) {
    route_record record{entry_points[way.entry].symbol.spelling,
                        group_of(way.entry),
                        way.usual,
                        record_hops(memory, way),
                        {}};
    record.callers.reserve(memory, way.callers.size());
    for (const object* caller : way.callers) record.callers.push(memory, caller->name);
    made.routes.push(memory, record);
  }
  for (const severity level : {severity::error, severity::warning, severity::note}) {
    for (const finding& each : found.items) {
      if (each.level == level) made.findings.push(memory, each);
    }
  }
  made.unchecked = process.unchecked;
  made.cleared = found.cleared;
  return made;
}

HOOKCHECK_DETAIL_COLD_END
