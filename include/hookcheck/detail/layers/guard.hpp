// hookcheck's own guard, which sits on top of another allocator.
#pragma once

#include "../model/crash_signs.hpp"
#include "../model/snapshot.hpp"
#include "../sys/notes.hpp"
#include "../sys/process.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// A program exports the guard's symbol only if asked to, so the guard also leaves an ELF note.
inline bool uses_guard(const object& owner) {
  return note_target(owner.image, note_type::guard) != 0;
}

inline bool guard_is_off() { return same(variable("HOOKCHECK_GUARD"), "off"); }

/// The guard replaces a family whole. A program that only calls its wrappers may define some of
/// these functions for reasons of its own, and is then judged like any other object.
inline bool is_replaced_by_guard(const object& owner) {
  constexpr entry_set malloc_family = bit(libc_malloc_entry) - 1;
  constexpr entry_set operators =
      bit(first_of(family::mapping)) - bit(first_of(family::scalar_new));
  constexpr entry_set essential =
      malloc_family & ~(bit(reallocarray_entry) | bit(aligned_alloc_entry));
  return ((owner.defined & essential) == essential || (owner.defined & operators) == operators) &&
         owner.uses_guard;
}

/// An idle guard serves the rarer names by the process's `memalign` and `realloc`.
inline entry_id guard_forward(const object& owner, entry_id entry) {
  if (!owner.guard_is_idle || family_of(entry) != family::c) return no_entry;
  const bool rare = call_of(entry) == signature::page_aligned ||
                    (call_of(entry) == signature::alignment_size && entry != memalign_entry);
  return rare ? memalign_entry : entry == reallocarray_entry ? realloc_entry : no_entry;
}

inline constexpr layer guard_layer{
    "hookcheck-guard", "hookcheck's guard", is_replaced_by_guard, heap_role::own, nullptr,
    nullptr,           guard_forward};

/// The object whose `malloc` the guard calls, if the guard serves the program's.
inline const object* beneath_guard(const snapshot& process) {
  bool guarded = false;
  for (const object& each : process.objects) {
    if ((each.defined & bit(malloc_entry)) == 0) continue;
    if (!is(&each, guard_layer)) return guarded ? &each : nullptr;
    guarded = true;
  }
  return nullptr;
}

/// Its objections are in the order of `guard::violation_kind`.
inline constexpr crash_signs guard_signs{
    &guard_layer,
    "hookcheck's guard",
    false,
    "libhookcheck-guard*",
    "",
    "hookcheck::*detail::guarded::*",
    "",
    "hookcheck: error[overflow]|hookcheck: error[underflow]|hookcheck: error[use-after-free]|"
    "hookcheck: error[double-free]|hookcheck: error[invalid-free]|hookcheck: "
    "error[mismatched-free]"};

HOOKCHECK_DETAIL_COLD_END
