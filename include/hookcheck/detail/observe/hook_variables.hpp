// glibc's four call hooks.
#pragma once

#include "hops.hpp"
#include "slots.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

struct hook_name {
  symbol_name name;
  entry_id entry;
};

inline constexpr hook_name hook_names[] = {{"__malloc_hook", malloc_entry},
                                           {"__free_hook", free_entry},
                                           {"__realloc_hook", realloc_entry},
                                           {"__memalign_hook", memalign_entry}};

/// The entry point whose hook glibc's `entry` calls; `nullptr` if it calls none.
inline entry_id hook_entry_of(entry_id entry) {
  if (family_of(entry) != family::c || entry == reallocarray_entry) return nullptr;
  if (has(entry, aligned | page_aligned)) return memalign_entry;
  if (has(entry, frees)) return free_entry;
  if (has(entry, resizes)) return realloc_entry;
  return has(entry, allocates) ? malloc_entry : nullptr;
}

/// The variables that one allocator consults. They are found through its own slots, since a copy
/// relocation or another definition can move them. From 2.34 libc has no such slots.
class consulted_hooks {
 public:
  consulted_hooks(const snapshot& process, const object* reader) : reader_(reader) {
    if (reader == nullptr || process.sole_heap != nullptr) return;
    for (std::size_t index = 0; index < 4; ++index) {
      const address slot = variable_slot(*reader, hook_names[index].name.spelling);
      if (slot == 0) return;
      cells_[index] = load_word(slot);
    }
  }

  /// The variable that a call to `entry` in `owner` goes through, or 0.
  address cell_for(const object* owner, entry_id entry) const {
    for (std::size_t index = 0; index < 4 && owner == reader_; ++index) {
      if (hook_names[index].entry == hook_entry_of(entry)) return cells_[index];
    }
    return 0;
  }

 private:
  const object* reader_;
  address cells_[4] = {};
};

/// A program that is not position-independent and takes a function's address makes its own stub
/// that address, for every object.
inline bool is_programs_stub(const object* owner, address value) {
  if (owner == nullptr || !owner->is_program) return false;
  const relocation_table table = call_relocations(owner->image);
  for (address at = table.begin; at < table.end; at += table.stride) {
    const elf_symbol& symbol = *relocation_at(owner->image, at).symbol;
    if (symbol.st_shndx == SHN_UNDEF && owner->image.bias + symbol.st_value == value) return true;
  }
  return false;
}

/// Finds every hook that is set to something else than an allocator's own code: glibc's first-use
/// stubs, `mcheck`, `mtrace` and `MALLOC_CHECK_`, or the hooks that an allocator sets for itself.
inline void observe_hook_variables(snapshot& process, arena& memory, hop_tracer& tracer) {
  for (const object& holder : process.objects) {
    for (std::size_t index = 0; index < 4 && holder.settled; ++index) {
      const elf_symbol* symbol = find_symbol(holder.image, hook_names[index].name);
      const address cell = symbol == nullptr ? 0 : holder.image.bias + symbol->st_value;
      const address value = cell == 0 ? 0 : load_word(cell);
      if (value == 0) continue;
      const hop target = tracer.locate(mechanism::hook_variable, value);
      const bool allocator =
          target.owner != nullptr && target.owner->defined.contains(malloc_entry);
      // An allocator's hook starts as `malloc` by name, which may be that of whoever is in front.
      const bool is_by_name =
          allocator ? target.owner == &holder ||
                          value == definition_in(*target.owner, hook_names[index].entry).where
                    : is_programs_stub(target.owner, value);
      const bool is_initial = is_by_name && has_heap(&holder);
      const bool allocators_own = target.owner == process.libc || is_initial ||
                                  (allocator && is_layers_library(*target.owner));
      if (allocators_own && target.state == reach::code) continue;
      process.hook_variables.push(
          memory, {hook_names[index].name.spelling, hook_names[index].entry, cell, target});
    }
  }
}

/// Appends the hop through a hook variable, if the function that `way` ends in takes one.
inline void follow_hook_variable(const snapshot& process, const consulted_hooks& hooks, route& way,
                                 hop_tracer& tracer) {
  const address cell = hooks.cell_for(last_hop(way).owner, way.entry);
  for (const hook_variable& hook : process.hook_variables) {
    if (hook.cell == cell) tracer.follow(way, hook.value);
  }
}

HOOKCHECK_DETAIL_PLAIN_END
