// The slots through which each object calls the entry points.
#pragma once

#include "../sys/relocations.hpp"
#include "name_filter.hpp"

HOOKCHECK_DETAIL_BEGIN

enum class slot_kind : unsigned char {
  call,     ///< may be bound lazily; under an auditor, even in an object that asks otherwise
  bound,    ///< bound at load time
  pointer,  ///< a variable that starts as the function's address, and that its owner may change
};

struct slot {
  const object* caller;
  const elf_symbol* symbol;
  address cell;
  entry_id entry;
  unsigned entry_index;
  slot_kind kind;
};

/// Where the slot leads, as an address that any object may call. For a call within one object the
/// loader may store the function's local entry point, which only that object can use.
inline address target_of(const slot& import) {
  const address value = load_word(import.cell);
  if (import.symbol->st_shndx == SHN_UNDEF) return value;
  const address own = import.caller->image.bias + import.symbol->st_value;
  return value == own + native_cpu.local_entry_offset(import.symbol->st_other) ? own : value;
}

/// It imports `__libc_free`, or it has both `dlsym` and the name to give to it.
inline bool reaches_next_free(const object& caller) {
  return caller.imported.contains(common_entry("__libc_free")) ||
         ((caller.imported.contains(common_entry("dlsym")) ||
           caller.imported.contains(common_entry("dlvsym"))) &&
          !find_constant(caller.image, {"free", sizeof "free"}, std::size_t{4} << 20).empty());
}

/// Whether it gets memory from the kernel as an allocator does, and none from the heap.
inline bool may_hide_heap(const object& caller) {
  const list<entry_id>& calls = caller.imported;
  return caller.kind == nullptr && (calls.contains(mmap_entry) || calls.contains(mmap64_entry)) &&
         (calls.contains(madvise_entry) || calls.contains(sbrk_entry)) &&
         !calls.contains(malloc_entry) && !calls.contains(free_entry) &&
         !caller.defined.contains(malloc_entry) && segment_of_type(caller.image, PT_TLS) != nullptr;
}

/// Appends the slots of `caller`, and notes what it imports.
inline void observe_slots(object& caller, list<slot>& slots, arena& memory) {
  const elf_image& image = caller.image;

  for (const bool calls : {true, false}) {
    const relocation_table table = calls ? call_relocations(image) : load_relocations(image);
    const elf_symbol* refused = image.symbols;  // the linker sorts records by symbol
    for (address at = table.begin; at < table.end; at += table.stride) {
      // Symbols and their names lie scattered, and waiting for them is most of an inspection.
      if (const address ahead = at + 24 * table.stride; ahead < table.end) {
        __builtin_prefetch(relocation_at(image, ahead).symbol);
        __builtin_prefetch(image.strings +
                           relocation_at(image, ahead - 12 * table.stride).symbol->st_name);
      }
      const relocation record = relocation_at(image, at);
      if (record.symbol == refused) continue;
      const char* name = image.strings + record.symbol->st_name;
      const std::size_t index =
          entry_names.admits(name) ? known_entries.index_of(name) : entry_count;
      if (index == entry_count) {
        refused = record.symbol;
        continue;
      }
      const entry_id entry = known_entries.all[index];
      slot_kind kind = slot_kind::call;
      if (!calls) {
        const bool got = record.type == native_cpu.got_relocation;
        if (!got && record.type != native_cpu.pointer_relocation && cpu_is_known) continue;
        kind = got ? slot_kind::bound : slot_kind::pointer;
      }
      if (record.cell % alignof(address) != 0) continue;
      caller.imported.insert(memory, entry);
      if (family_of(entry) == family::marker) continue;
      slots.push(memory,
                 {&caller, record.symbol, record.cell, entry, static_cast<unsigned>(index), kind});
    }
  }
  if (caller.kind == nullptr && caller.defined.contains(free_entry))
    caller.reaches_next_free = reaches_next_free(caller);
  const bool may_hide = may_hide_heap(caller);
  for (const layer* kind : known_layers) {
    if (may_hide && caller.hidden_heap == nullptr && kind->constant.first != 0 &&
        holds_constant(caller, kind->constant))
      caller.hidden_heap = kind;
    if (kind->is_embedded_in != nullptr && kind != caller.kind && kind->is_embedded_in(caller))
      caller.embeds = kind;
  }
}

/// The slot that `caller` has for a variable, or 0.
inline address variable_slot(const object& caller, const char* name) {
  const relocation_table table = load_relocations(caller.image);
  for (address at = table.begin; at < table.end; at += table.stride) {
    const relocation record = relocation_at(caller.image, at);
    if ((record.type == native_cpu.got_relocation || !cpu_is_known) &&
        std::strcmp(caller.image.strings + record.symbol->st_name, name) == 0) {
      return record.cell;
    }
  }
  return 0;
}

HOOKCHECK_DETAIL_END
