// Harmless calls after which the process shows what it would do at its own first ones.
#pragma once

#include "../observe/routes.hpp"
#include "calls.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The hooks that the program's first `malloc` will set are not there before it. This makes that
/// call, if it may end in glibc and nobody has set a hook yet. `realloc` would not do: its
/// first-use stub clears another party's `__malloc_hook`.
inline void prime_glibc(const snapshot& process, route_builder& routes) {
  if (!glibc_heap_is_unborn(process)) return;
  const definition allocation = routes.lookup().global(known_entries.index_of("malloc"));
  const definition release = routes.lookup().global(known_entries.index_of("free"));
  const object* heap =
      is(allocation.owner, guard_layer) ? process.underlying_allocator : allocation.owner;
  if (heap == nullptr || release.owner != allocation.owner ||
      (heap != process.libc && has_heap(heap)))
    return;
  for (const hook_name& hook : hook_names) {
    const address value = load_word(routes.libc_hooks().cell_for(process.libc, hook.entry));
    if (value != 0 && object_at(process, value) != process.libc) return;
  }
  release_by({free_entry, release.where}, allocate_by({malloc_entry, allocation.where}, 1, 1), 1,
             1);
}

/// Makes the loader choose, by a release of null, or else by one small block, which goes back to
/// whoever turns out to have given it.
inline void bind_slot(const snapshot& process, route_builder& routes, const slot& import) {
  const candidates choice = routes.lookup().resolve(import);
  if (!routes.is_undecided(import, choice)) return;
  constexpr std::size_t size = 64;
  const callee through{import.entry, load_word(import.cell)};
  if (has(import.entry, frees)) {
    release_by(through, nullptr, size, size);
  } else {
    // A checker may end the process on `pvalloc`, and an old glibc's first call can wake a heap.
    if (has(import.entry, page_aligned) || glibc_heap_is_unborn(process)) return;
    void* block = allocate_by(through, size, size);
    const entry_id release = plainest_of(family_of(import.entry), frees);
    for (const definition& giver : {choice.outer, choice.inner}) {
      const address function = definition_in(*giver.owner, release).where;
      if (giver.where == load_word(import.cell) && function != 0)
        release_by({release, function}, block, size, size);
    }
  }
  routes.read_again(import);
}

/// Binding a slot calls through it, so every other route must be known to be sound.
inline void bind_lazy_slots(const snapshot& process, const arena& memory, route_builder& routes) {
  for (const trait direction : {frees, allocates}) {
    for (const slot* import : routes.open_slots()) {
      if (!native_cpu.lazy_stubs_are_callable || routes.any_dangles() || memory.exhausted()) return;
      if (has(import->entry, direction)) bind_slot(process, routes, *import);
    }
  }
}

HOOKCHECK_DETAIL_PLAIN_END
