// Questions about a snapshot that several stages ask.
#pragma once

#include "snapshot.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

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
  for (const object* each : process.around_others) {
    if (where >= each->begin && where < each->end) return each;
  }
  return nullptr;
}

[[gnu::noinline]] inline const object* first_object(const snapshot& process, const layer& kind) {
  for (const object& each : process.objects) {
    if (each.kind == &kind) return &each;
  }
  return nullptr;
}

[[gnu::noinline]] inline range<route> routes_of(const snapshot& process, entry_id entry) {
  const route* first = process.routes.begin();
  while (first != process.routes.end() && first->entry != entry) ++first;
  const route* last = first;
  while (last != process.routes.end() && last->entry == entry) ++last;
  return {first, static_cast<std::size_t>(last - first)};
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
  return way.continues != nullptr && passes_through(*way.continues, owner);
}

/// Whether calls can take `way`. libc reaches its own mapping functions without a slot, and a
/// device runtime fetches its driver's by name, so a patch there counts without an importer.
inline bool is_taken(const route& way) {
  return !way.callers.empty() || (!uses_heap(way.entry) && way.hops.size() > 1);
}

/// Whether any call reaches `owner`.
[[gnu::noinline]] inline bool is_live(const snapshot& process, const object& owner) {
  if (&owner == process.sole_heap || &owner == process.underlying_allocator) return true;
  for (const route& way : process.routes) {
    // An MPI library's heap can sleep while its `munmap` is in use.
    if (!is_taken(way) || (layer_of(&owner).is_legacy_mpi_heap && !uses_heap(way.entry))) continue;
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

inline text layer_id(const object* owner) {
  return layer_of(owner).id != nullptr ? owner->kind->id : unknown_layer;
}

inline text title_of(const object* owner) {
  return owner == nullptr ? "code outside any library" : owner->title;
}

inline bool has_heap(const object* owner) { return owner != nullptr && owner->has_heap; }

/// Whether `owner` is a layer's own library, and not a program or plugin with that layer inside.
inline bool is_layers_library(const object& owner) {
  return layer_of(&owner).library != nullptr && starts_with(owner.name, owner.kind->library);
}

inline text setting_of(const snapshot& process, text name) {
  return value_of(process.host.settings, name);
}

struct definition {
  const object* owner = nullptr;
  address where = 0;
  std::size_t size = 0;
};

[[gnu::noinline]] inline definition definition_in(const object& owner, entry_id entry,
                                                  const char* version = nullptr) {
  const elf_symbol* symbol =
      !owner.defined.contains(entry) ? nullptr : find_symbol(owner.image, entry->symbol, version);
  if (symbol == nullptr) return {};
  const address where =
      owner.settled ? address_in(owner.image, *symbol) : owner.image.bias + symbol->st_value;
  return {&owner, where, where == owner.image.bias + symbol->st_value ? symbol->st_size : 0};
}

HOOKCHECK_DETAIL_PLAIN_END
