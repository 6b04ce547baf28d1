// Which provider serves each route, once calls that are only passed on have been followed.
#pragma once

#include "../layers/known.hpp"

#include "calls.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The C++ standard defines each `new` and `delete` of the runtime by a plainer one, and libstdc++
/// and libc++ define the plainest by `malloc`, an aligned allocation and `free`.
inline entry_id plainer_operator(const object& runtime, entry_id entry) {
  const family own = family_of(entry);
  const trait direction = has(entry, frees) ? frees : allocates;
  if (!has(entry, plainest)) return plainest_of(own, direction);
  if (own == family::array_new) return plainest_of(family::scalar_new, direction);
  if (own == family::aligned_array_new) return plainest_of(family::aligned_new, direction);
  if (direction == frees || own == family::scalar_new) return plainest_of(family::c, direction);
  for (const entry_id call : {aligned_alloc_entry, posix_memalign_entry, memalign_entry}) {
    if (runtime.imported.contains(call)) return call;
  }
  return malloc_entry;
}

/// The route that `way` hands its work to, where that follows from who its owner is.
inline const route* forwarded_route(const snapshot& process, const route& way) {
  const object* owner = last_hop(way).owner;
  if (owner == nullptr || last_hop(way).how != mechanism::symbol) return nullptr;
  entry_id next = nullptr;
  if (owner->is_cxx_runtime && family_of(way.entry) != family::c) {
    next = plainer_operator(*owner, way.entry);
    while (family_of(next) != family::c && !owner->imported.contains(next)) {
      next = plainer_operator(*owner, next);
    }
  } else if (way.entry == reallocarray_entry && !is(owner, guard_layer)) {
    // glibc's, and copies of it such as libbsd's, only check for overflow.
    if (owner == process.libc || !owner->defined.contains(realloc_entry)) next = realloc_entry;
  } else if (is_sized_free(way.entry)) {
    // glibc's only call `free`, and so must those of an object that has none of its own.
    if (owner == process.libc || !owner->defined.contains(free_entry)) next = free_entry;
  } else if (owner->kind != nullptr && owner->kind->forward != nullptr) {
    next = owner->kind->forward(*owner, way.entry);
  }
  return next == nullptr ? nullptr : route_from(process, owner, next);
}

[[gnu::noinline]] inline const provider* provider_for(snapshot& process, arena& memory,
                                                      const object* owner, family served) {
  const bool known = has_heap(owner);
  if (known) served = family::c;
  for (const provider& each : process.providers) {
    if (each.owner == owner && each.serves == served) return &each;
  }
  process.providers.push(memory, {owner, served, known, nullptr, {}, {}});
  return memory.exhausted() ? nullptr : process.providers.end() - 1;
}

/// The allocator that a wrapper around the whole malloc family would find next.
inline const object* first_known_allocator(const snapshot& process) {
  for (const object& each : process.objects) {
    if (each.defined.contains(malloc_entry) && has_heap(&each)) return &each;
  }
  return nullptr;
}

inline void assign_providers(snapshot& process, arena& memory) {
  for (route& way : process.routes) {
    if (!uses_heap(way.entry)) continue;
    const route* next = forwarded_route(process, way);
    if (next != nullptr && &serving(*next) != &way) way.forwards_to = next;
  }
  const route* usual = usual_route(process, malloc_entry);

  const bool foreign_chunks = usual != nullptr && layer_of(last_hop(*usual).owner).has_glibc_chunks;
  provider_for(process, memory, first_known_allocator(process), family::c);
  // The first pass completes the list, so that the second can point into it.
  for (int pass = 0; pass < 2; ++pass) {
    for (route& way : process.routes) {
      const route& server = serving(way);
      if (!uses_heap(way.entry) || last_hop(server).state == reach::dangling ||
          (foreign_chunks && has(way.entry, measures))) {
        continue;
      }
      way.source = provider_for(process, memory, last_hop(server).owner, family_of(server.entry));
    }
  }
}

inline bool has_callers(const snapshot& process, const provider* source) {
  for (const route& way : process.routes) {
    if (way.source == source && !way.callers.empty()) return true;
  }
  return false;
}

/// The plainest function by which `source` itself allocates, or releases, in that family.
/// Its `function` is 0 if there is none that can be called.
[[gnu::noinline]] inline callee function_of(const snapshot& process, const provider& source,
                                            family served, trait direction) {
  const entry_id plainest_entry = plainest_of(served, direction);
  // A call to its `malloc` would make a guard that stands aside believe that it serves the process.
  const address own =
      source.owner == nullptr || !source.owner->settled || source.owner->guard_is_idle
          ? 0
          : definition_in(*source.owner, plainest_entry).where;
  bool diverted = false;
  callee other;
  for (const route& way : process.routes) {
    if (family_of(way.entry) != served || way.forwards_to != nullptr) continue;
    const callee found{way.entry, first_hop(way).target};
    if (way.source != &source || !is_callable(way)) {
      // The guard redirects an allocator's `free` to a stub that still takes that allocator's
      // blocks.
      diverted = diverted || (found.function == own && !is(first_hop(way).owner, guard_layer));
    } else if (way.entry == plainest_entry) {
      return found;
    } else if (other.function == 0 && !has(way.entry, libc_alias) &&
               (direction == frees ? has(way.entry, frees) : !takes_blocks(way.entry))) {
      other = found;
    }
  }
  // A name that another object has taken can still be called directly, unless that too is hooked.
  const bool hooked = !process.hook_variables.empty() &&
                      (is(source.owner, glibc_debug_layer) ||
                       (source.owner == process.libc && process.first_use_cell != 0));
  return own != 0 && !diverted && !hooked ? callee{plainest_entry, own} : other;
}

HOOKCHECK_DETAIL_PLAIN_END
