// Binding a copy of the process as the loader would have without the guard of `run`. That serves
// every entry point, and so hides a split between the allocators behind it.
#pragma once

#include <hookcheck/detail/self_check/inspection.hpp>
#include <hookcheck/detail/sys/overwrite.hpp>

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool is_preloaded_guard(const object& it) {
  return it.kind == &guard_layer && is_own_preload(it);
}

inline const object* preloaded_guard(const snapshot& process) {
  for (const object& each : process.objects) {
    if (is_preloaded_guard(each)) return &each;
  }
  return nullptr;
}

inline bool may_guard_hide_split(const snapshot& process) {
  bool has_guard = false;
  bool has_other_allocator = false;
  for (const object& each : process.objects) {
    has_guard = has_guard || is_preloaded_guard(each);
    if (&each == process.libc || each.is_cxx_runtime || each.uses_guard) continue;
    for (const entry_id entry : each.defined)
      has_other_allocator = has_other_allocator || has(entry, plainest);
  }
  return has_guard && has_other_allocator;
}

inline void overwrite_symbol(const elf_image& image, const elf_symbol& symbol,
                             const elf_symbol& wanted) {
  with_writable(image, address_of(&symbol), sizeof symbol,
                [&] { *pointer_at<elf_symbol>(address_of(&symbol)) = wanted; });
}

/// Hides the guard's definitions, and gives other objects back those that it has redirected.
inline void withdraw_guards_names(const snapshot& process, const object& guard) {
  for (const object& each : process.objects) {
    for (const entry_id entry : each.defined) {
      const elf_symbol* symbol = find_symbol(each.image, entry->symbol);
      if (symbol == nullptr || object_at(process, each.image.bias + symbol->st_value) != &guard)
        continue;
      elf_symbol original{};
      if (&each == &guard || read_original(each.image, each.path.data(), address_of(symbol),
                                           &original, sizeof original))
        overwrite_symbol(each.image, *symbol, original);
    }
  }
}

/// Only for a copy: no guarded block can be freed afterwards.
inline void take_guard_out(const snapshot& process, const object& guard) {
  withdraw_guards_names(process, guard);
  for (const object& caller : process.objects) {
    if (&caller == &guard) continue;
    any_slot(caller.image, [&](const char* name, address cell) {
      if (entry_index_of(name) == entry_count || object_at(process, load_word(cell)) != &guard)
        return false;
      const object* owner = definer_for(process, caller, name, cell);
      write_word(caller.image, cell, owner == nullptr ? 0 : find_address(owner->image, name));
      return false;
    });
  }
}

HOOKCHECK_DETAIL_COLD_END
