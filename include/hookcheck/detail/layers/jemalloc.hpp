// jemalloc, built without a symbol prefix.
#pragma once

#include "../model/crash_signs.hpp"
#include "../model/snapshot.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// `mallctl` would start a dormant jemalloc, so this finds the string that it would return:
/// "5.3.0-0-g54eaed1d…".
inline text jemalloc_version(const snapshot& /*process*/, const object& owner, arena& memory) {
  const text tail = owner.is_program ? text{} : find_constant(owner.image, "-0-g", 1 << 20);
  if (tail.empty()) return "";
  const char* start = tail.data();
  while (is_digit(start[-1]) || start[-1] == '.') --start;
  return copy(memory, {start, static_cast<std::size_t>(tail.data() - start)});
}

/// src/jemalloc_cpp.cpp: a `delete` without a size is `free`, and an aligned `new` is
/// `aligned_alloc`. In a shared build both calls go through slots.
inline entry_id jemalloc_forward(const object& /*owner*/, entry_id entry) {
  if (family_of(entry) == family::c) return no_entry;
  const signature call = call_of(entry);
  const bool sized = call == signature::release_size || call == signature::release_size_alignment;
  if (releases(entry)) return sized ? no_entry : free_entry;
  return takes_alignment(entry) ? aligned_alloc_entry : no_entry;
}

inline constexpr layer jemalloc_layer{
    "jemalloc",
    "jemalloc",
    [](const object& owner) {
      return defines(owner.image, "mallctlnametomib") ||
             program_holds_allocator(owner, '<', "jemalloc>: ");
    },
    heap_role::own,
    jemalloc_version,
    "libjemalloc",
    jemalloc_forward,
};

inline constexpr crash_signs jemalloc_signs{
    &jemalloc_layer,
    "jemalloc",
    false,
    "libjemalloc*",
    "",
    "je_* _rjem_*",
    "jemalloc/internal/ jemalloc/src/ src/jemalloc.c",
    "size mismatch detected (true size|Invalid deallocation detected: the pointer"};

HOOKCHECK_DETAIL_COLD_END
