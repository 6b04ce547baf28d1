// hookcheck's own guard, which sits on top of another allocator.
#pragma once

#include "../model/settings.hpp"
#include "../model/violation_kind.hpp"
#include "../sys/notes.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline bool uses_guard(const object& owner) { return carries_guard(owner.image); }

inline bool guard_is_off() {
  arena memory;
  return read_variables(memory).level == depth::off;
}

/// The guard replaces a family whole. A program that only calls its wrappers may define some of
/// these functions for reasons of its own, and is then judged like any other object.
inline bool is_replaced_by_guard(const object& owner) {
  if (!owner.uses_guard) return false;
  bool has_malloc_family = true;
  bool has_operators = true;
  for (const entry_point& entry : common_entry_points) {
    if (!uses_heap(&entry) || has(&entry, libc_alias) || &entry == reallocarray_entry ||
        is_sized_free(&entry) || &entry == aligned_alloc_entry || owner.defined.contains(&entry))
      continue;
    (is_operator(&entry) ? has_operators : has_malloc_family) = false;
  }
  return has_malloc_family || has_operators;
}

/// An idle guard serves the rarer names by the process's `memalign` and `realloc`.
inline entry_id guard_forward(const object& owner, entry_id entry) {
  if (!owner.guard_is_idle || family_of(entry) != family::c) return nullptr;
  const bool rare = has(entry, page_aligned | aligned) && entry != memalign_entry &&
                    entry != posix_memalign_entry;
  return rare ? memalign_entry : entry == reallocarray_entry ? realloc_entry : nullptr;
}

/// "hookcheck: error[overflow]|hookcheck: error[underflow]|..."
struct headline_list {
  constexpr headline_list() {
    for (const char* id : violation_ids) {
      add(size == 0 ? "hookcheck: error[" : "|hookcheck: error[");
      add(id);
      add("]");
    }
  }
  constexpr void add(const char* words) {
    while (*words != 0) letters[size++] = *words++;
  }

  char letters[64 * violation_count] = {};
  std::size_t size = 0;
};

inline constexpr headline_list violation_headlines;

inline constexpr layer guard_layer = [] {
  layer it = named_layer("hookcheck-guard", "hookcheck's guard");
  it.matches = is_replaced_by_guard;
  it.settings = "HOOKCHECK_GUARD";
  it.has_heap = it.passes_foreign_blocks_on = true;
  it.forward = guard_forward;
  it.signs.code = {"libhookcheck-guard*", "hookcheck::*detail::guarded::*"};
  it.signs.diagnostics = {violation_headlines.letters, violation_headlines.size};
  return it;
}();

/// The object whose `malloc` the guard calls, if the guard serves the program's.
inline const object* underlying_allocator(const snapshot& process) {
  bool guarded = false;
  for (const object& each : process.objects) {
    if (!each.defined.contains(malloc_entry)) continue;
    if (!is(&each, guard_layer)) return guarded ? &each : nullptr;
    guarded = true;
  }
  return nullptr;
}

HOOKCHECK_DETAIL_PLAIN_END
