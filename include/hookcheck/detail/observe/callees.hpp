// The object that a slot leads to, for the names that have no route.
#pragma once

#include "../model/queries.hpp"
#include "../sys/loader.hpp"
#include "../sys/relocations.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The libraries of `hookcheck run` pass on the calls that they take.
inline bool is_own_preload(const object& each) { return starts_with(each.name, "libhookcheck-"); }

/// The version that the slot at `cell` asks for; empty if it asks for none.
inline const char* version_asked_at(const elf_image& image, address cell) {
  for (const relocation_table& table : {call_relocations(image), load_relocations(image)}) {
    for (address at = table.begin; at < table.end; at += table.stride) {
      const relocation record = relocation_at(image, at);
      const char* version = record.cell == cell ? version_of(image, *record.symbol) : nullptr;
      if (version != nullptr) return version;
    }
  }
  return "";
}

/// The object in which the loader finds `name` for that slot, or null.
inline const object* definer_for(const snapshot& process, const object& caller, const char* name,
                                 address cell) {
  const symbol_name wanted{name};
  const char* version = version_asked_at(caller.image, cell);
  const object* found = nullptr;
  for (const object& each : process.objects) {
    if (!each.settled || find_symbol(each.image, wanted, version) == nullptr ||
        is_own_preload(each))
      continue;
    if (found == nullptr ||
        (caller.opened_with != nullptr && searched_first(process.objects[0].image, caller.image,
                                                         found->image, each.image) == &each.image))
      found = &each;
  }
  return found;
}

/// The object in which a call through `cell` starts, also if the slot is not bound yet.
inline const object* callee_of(const snapshot& process, const object& caller, const char* name,
                               address cell) {
  const address value = load_word(cell);
  const object* bound = object_at(process, value);
  const elf_symbol* symbol = bound == nullptr ? nullptr : find_symbol(bound->image, name);
  if (symbol != nullptr && !is_own_preload(*bound) &&
      (bound != &caller || value == caller.image.bias + symbol->st_value))
    return bound;
  return definer_for(process, caller, name, cell);
}

HOOKCHECK_DETAIL_PLAIN_END
