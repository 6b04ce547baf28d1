// Following a route through a wrapper to libc, and so to the patches and hook variables there.
#pragma once

#include "../layers/known.hpp"
#include "../model/ways.hpp"
#include "../sys/relocations.hpp"
#include "calls.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Whether a block from `wrapper` comes to lie among blocks from libc's own `malloc`. This holds
/// whatever the wrapper adds to a block, and whichever heap a hook variable has put behind libc.
inline bool allocates_from_libc(const snapshot& process, const object& wrapper) {
  const route* allocation = libc_route(process, malloc_entry);
  const route* release = libc_route(process, free_entry);
  if (allocation == nullptr || release == nullptr || !wrapper.settled || wrapper.guard_is_idle ||
      !is_callable(*allocation) || !is_callable(*release))
    return false;
  // A hook that only traces calls `malloc` by name, and its block may not be one for libc's `free`.
  const object* heap = last_hop(*allocation).owner;
  if (heap != last_hop(*release).owner || !has_heap(heap) ||
      (heap == process.libc && !glibc_heap_is_in_use(process)))
    return false;
  const callee allocate[] = {{malloc_entry, first_hop(*allocation).target},
                             {malloc_entry, definition_in(wrapper, malloc_entry).where}};
  const callee give_back[] = {{free_entry, first_hop(*release).target},
                              {free_entry, definition_in(wrapper, free_entry).where}};
  if (allocate[1].function == 0 || give_back[1].function == 0) return false;
  constexpr std::size_t count = 9;
  constexpr std::size_t size = 1200;  // too large for glibc's per-thread cache
  void* blocks[count];
  address lowest = ~address{0};
  address highest = 0;
  for (std::size_t index = 0; index < count; ++index) {
    blocks[index] = allocate_by(allocate[index % 2], size, 1);
    const address at = address_of(blocks[index]);
    if (index % 2 != 0 || at == 0) continue;
    lowest = at < lowest ? at : lowest;
    highest = at > highest ? at : highest;
  }
  bool among = false;
  for (std::size_t index = count; index-- > 0;) {
    const address at = address_of(blocks[index]);
    among = among || (index % 2 != 0 && at > lowest && at < highest);
    if (at != 0) release_by(give_back[index % 2], blocks[index], size, 1);
  }
  return among;
}

/// The trial is spared where nothing would follow from it.
inline bool heap_call_goes_on(const snapshot& process, const route& way) {
  const object* wrapper = last_hop(way).owner;
  if (is(wrapper, guard_layer) && process.underlying_allocator != nullptr)
    wrapper = process.underlying_allocator;
  if (wrapper == process.libc ||
      (way.source != nullptr && heap_of(way.source)->owner == process.libc))
    return true;
  bool matters = !process.hook_variables.empty();
  for (const listener& each : process.listeners) matters = matters || each.depended_on;
  return matters && !has_heap(wrapper) && process.sole_heap == nullptr &&
         allocates_from_libc(process, *wrapper);
}

/// A listener that hears a test page through the wrapper, and also from libc, shows it. A wrapper
/// of `sbrk` has libc's under another name.
inline bool mapping_call_goes_on(const snapshot& process, const route& way, const route& inner) {
  for (const listener& each : process.listeners) {
    const delivery* through = delivery_by(each, &way);
    const delivery* direct = delivery_by(each, &inner);
    if (through != nullptr && direct != nullptr && through->arrived && direct->arrived) return true;
  }
  const object* wrapper = last_hop(way).owner;
  return way.entry == sbrk_entry && wrapper->opened_with == nullptr &&
         imports(wrapper->image, "__sbrk");
}

inline void follow_wrappers(snapshot& process) {
  for (route& way : process.routes) {
    const hop& end = last_hop(way);
    if (end.owner == nullptr || end.owner == process.libc || layer_of(end.owner).never_chains ||
        end.how == mechanism::patch || end.how == mechanism::hook_variable)
      continue;
    const route* inner = libc_route(process, way.entry);
    if (inner == nullptr) continue;
    bool goes_on = false;
    if (family_of(way.entry) == family::mapping) {
      goes_on = mapping_call_goes_on(process, way, *inner);
    } else if (way.entry == malloc_entry) {
      goes_on = heap_call_goes_on(process, way);
    } else if (way.entry == free_entry) {
      for (const route& giver : routes_of(process, malloc_entry))
        goes_on = goes_on || (giver.continues != nullptr && last_hop(giver).owner == end.owner);
    }
    if (goes_on) way.continues = inner;
  }
}

HOOKCHECK_DETAIL_PLAIN_END
