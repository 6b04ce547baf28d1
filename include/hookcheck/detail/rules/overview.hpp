// Who is in the process, whatever the rules find.
#pragma once

#include "../layers/known.hpp"
#include "draft.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline text describe_allocator(const snapshot& process, arena& memory) {
  const route* usual = usual_route(process, malloc_entry);
  if (usual == nullptr) return "not known";
  if (process.sole_heap != nullptr)
    return format(memory, "{}'s ({})", {process.sole_heap->kind->name, process.sole_heap->name});
  if (last_hop(*usual).state == reach::dangling) return "a dangling hook";
  const object* front = last_hop(*usual).owner;
  const object* heap = usual->source == nullptr ? front : heap_of(usual->source)->owner;
  if (is(front, guard_layer) && process.underlying_allocator != nullptr)
    heap = process.underlying_allocator;
  if (hooks_beneath(*usual) != nullptr && has_heap(final_hop(*usual).owner))
    heap = final_hop(*usual).owner;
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
    on_routes.insert(memory, final_hop(way).owner);
  }
  list<layer_record> layers;
  if (process.libc == nullptr)
    layers.push(memory, {"glibc", true, process.host.program, process.host.glibc});
  for (const object& each : process.objects) {
    if (each.uses_guard && !is(&each, guard_layer))
      layers.push(memory, {guard_layer.id, !each.guard_is_idle, each.path, {}});
    if (each.embeds != nullptr) layers.push(memory, {each.embeds->id, true, each.path, {}});
    if (each.hidden_heap != nullptr)
      layers.push(memory, {each.hidden_heap->id, true, each.path, {}});
    if (each.kind == nullptr && (each.is_cxx_runtime || !on_routes.contains(&each))) continue;
    const bool emulates = layer_of(&each).is_emulator;
    if (emulates && process.sole_heap != nullptr && &each != process.sole_heap) continue;
    layers.push(memory, {layer_id(&each), emulates || is_live(process, each), each.path,
                         each.version.spelling});
  }
  return layers;
}

inline list<route_record> record_routes(const snapshot& process, arena& memory) {
  list<route_record> routes;
  routes.reserve(memory, process.routes.size());
  for (const route& way : process.routes) {
    route_record record{
        way.entry->symbol.spelling, way.entry, way.usual, record_hops(memory, way), {}};
    record.callers.reserve(memory, way.callers.size());
    for (const object* caller : way.callers) record.callers.push(memory, caller->name);
    routes.push(memory, record);
  }
  return routes;
}

HOOKCHECK_DETAIL_PLAIN_END
