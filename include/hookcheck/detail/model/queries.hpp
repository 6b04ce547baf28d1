// Questions about a snapshot that several stages ask.
#pragma once

#include "snapshot.hpp"

HOOKCHECK_DETAIL_BEGIN

/// The loaded object whose extent holds `where`, or null.
[[gnu::noinline]] inline const object* object_at(const snapshot& process, address where) {
  std::size_t low = 0;
  std::size_t high = process.by_address.size();
  while (low < high) {
    const std::size_t middle = (low + high) / 2;
    const object* candidate = process.by_address[middle];
    if (where < candidate->begin) {
      high = middle;
    } else if (where >= candidate->end) {
      low = middle + 1;
    } else {
      return candidate;
    }
  }
  return nullptr;
}

[[gnu::noinline]] inline const object* first_object(const snapshot& process, const layer& kind) {
  for (const object& each : process.objects) {
    if (each.kind == &kind) return &each;
  }
  return nullptr;
}

struct route_range {
  const route* first;
  const route* last;
  const route* begin() const { return first; }
  const route* end() const { return last; }
};

[[gnu::noinline]] inline route_range routes_of(const snapshot& process, entry_id entry) {
  const route* first = process.routes.begin();
  while (first != process.routes.end() && first->entry < entry) ++first;
  const route* last = first;
  while (last != process.routes.end() && last->entry == entry) ++last;
  return {first, last};
}

[[gnu::noinline]] inline const route* usual_route(const snapshot& process, entry_id entry) {
  for (const route& way : routes_of(process, entry)) {
    if (way.usual) return &way;
  }
  return nullptr;
}

[[gnu::noinline]] inline const route* route_from(const snapshot& process, const object* caller,
                                                 entry_id entry) {
  for (const route& way : routes_of(process, entry)) {
    if (way.callers.contains(caller)) return &way;
  }
  return nullptr;
}

[[gnu::noinline]] inline bool passes_through(const route& way, const object* owner) {
  for (const hop& step : way.hops) {
    if (step.owner == owner) return true;
  }
  return false;
}

/// Whether calls can take `way`. libc reaches its own mapping functions without a slot, and the
/// CUDA runtime fetches the driver's by name, so a patch there counts without an importer.
inline bool is_taken(const route& way) {
  return !way.callers.empty() || (!uses_heap(way.entry) && way.hops.size() > 1);
}

/// Whether any call reaches `owner`.
[[gnu::noinline]] inline bool is_live(const snapshot& process, const object& owner) {
  if (&owner == process.valgrind || &owner == process.beneath_guard) return true;
  for (const route& way : process.routes) {
    if (!is_taken(way)) continue;
    const provider* heap = heap_of(way.source);
    if (passes_through(way, &owner) || (heap != nullptr && heap->owner == &owner)) return true;
  }
  return false;
}

inline bool any_route_dangles(const snapshot& process) {
  for (const route& way : process.routes) {
    if (last_hop(way).state == reach::dangling) return true;
  }
  return false;
}

/// Whether it is safe to call `way`, as far as its own hops go.
[[gnu::noinline]] inline bool is_callable(const route& way) {
  for (const route* part = &way; part != nullptr; part = part->forwards_to) {
    for (const hop& step : part->hops) {
      if (step.state != reach::code || (step.owner != nullptr && !step.owner->settled))
        return false;
    }
  }
  return true;
}

/// Whether a layer's name or a trial says that two heaps are different ones.
inline bool are_apart(const provider* one, const provider* other) {
  return one != nullptr && other != nullptr && one != other &&
         ((one->known && other->known) || one->apart_from.contains(other) ||
          other->apart_from.contains(one));
}

/// The first two numbers of "4.1.4", as 4001; 0 if there are none.
inline std::uint64_t release_number(text version) {
  const std::uint64_t major = take_number(version);
  version = after(version, 1);
  return major * 1000 + take_number(version);
}

HOOKCHECK_DETAIL_END
