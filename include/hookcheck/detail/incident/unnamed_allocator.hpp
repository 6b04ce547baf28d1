// Finding an allocator that has no descriptor among the frames, by the routes that end in it.
#pragma once

#include "../sys/relocations.hpp"
#include "suspects.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool ends_in_unnamed_allocator(const route& way) {
  const object* owner = last_hop(way).owner;
  return uses_heap(way.entry) && !way.callers.empty() && owner != nullptr && owner->settled &&
         owner->kind == nullptr && !owner->is_cxx_runtime;
}

/// Whether `entered`, the outermost frame within `library`, can be where the function at the end
/// of `way` has jumped to. Such a last call leaves no frame of its own.
inline bool may_continue(const route& way, const frame& entered, const object& library,
                         arena& memory) {
  const object& server = *last_hop(way).owner;
  if (!entered.function.empty()) {
    return has_part("free Free alloc Alloc elete elease", entered.function) &&
           (&library == &server || imports(server.image, copy(memory, entered.function).data()));
  }
  // A library that only has operators for itself is mostly other code.
  bool serves_others = false;
  for (const object* caller : way.callers)
    serves_others = serves_others || (caller != &server && !caller->is_cxx_runtime);
  return &library == &server && !server.is_program && serves_others;
}

/// `own`, if it works for a function that serves `malloc`, `free` or an operator; else null.
inline const frame* find_unnamed_allocator(const snapshot& process, const list<frame>& frames,
                                           const frame* own) {
  const object* library = own == frames.end() ? nullptr : object_at(process, own->instruction);
  if (library == nullptr) return nullptr;
  const frame* entered = own;
  while (entered + 1 != frames.end() && object_at(process, entered[1].instruction) == library)
    ++entered;
  arena memory;
  for (const route& way : process.routes) {
    if (!ends_in_unnamed_allocator(way)) continue;
    const hop& server = last_hop(way);
    for (const frame* one = own; one != frames.end(); ++one) {
      if (one->instruction - server.target < server.function_size) return own;
    }
    if (may_continue(way, *entered, *library, memory)) return own;
  }
  return nullptr;
}

HOOKCHECK_DETAIL_COLD_END
