// The slots through which each object calls the entry points.
#pragma once

#include <cstdint>
#include <cstring>

#include "../arch/native.hpp"
#include "../layers/cuda.hpp"
#include "../model/snapshot.hpp"
#include "../sys/relocations.hpp"

HOOKCHECK_DETAIL_BEGIN

enum class slot_kind : unsigned char {
  call,     ///< may be bound lazily
  bound,    ///< bound at load time
  pointer,  ///< a variable that starts as the function's address, and that its owner may change
};

struct slot {
  const object* caller;
  const elf_symbol* symbol;
  address cell;
  entry_id entry;
  slot_kind kind;
};

/// Turns away nearly every other name by its first three bytes.
class name_filter {
 public:
  constexpr name_filter() {
    for (const entry_point& point : entry_points) admit(point.symbol.spelling);
    admit("dlvsym");
    admit("mkfifo");
  }

  constexpr bool admits(const char* name) const {
    return name[0] != 0 && name[1] != 0 && ((bits_[key(name) / 64] >> key(name) % 64) & 1) != 0;
  }

 private:
  static constexpr unsigned key(const char* name) {
    return static_cast<unsigned>((name[0] * 131 + name[1]) * 31 + name[2]) % 2048;
  }
  constexpr void admit(const char* name) {
    bits_[key(name) / 64] |= std::uint64_t{1} << key(name) % 64;
  }

  std::uint64_t bits_[32] = {};
};

/// Appends the slots of `caller`, and notes what it imports.
inline void observe_slots(object& caller, list<slot>& slots, arena& memory) {
  static constexpr name_filter filter;
  const elf_image& image = caller.image;
  bool dlvsym = false;
  bool mkfifo = false;
  for (const bool calls : {true, false}) {
    const relocation_table table = calls ? call_relocations(image) : load_relocations(image);
    const elf_symbol* refused = image.symbols;  // the linker sorts records by symbol
    for (address at = table.begin; at < table.end; at += table.stride) {
      const relocation record = relocation_at(image, at);
      if (record.symbol == refused) continue;
      const char* name = image.strings + record.symbol->st_name;
      const bool admitted = filter.admits(name);
      const entry_id entry = admitted ? entry_named(name) : no_entry;
      if (entry == no_entry || std::strcmp(name, entry_points[entry].symbol.spelling) != 0) {
        refused = record.symbol;
        dlvsym = dlvsym || (admitted && std::strcmp(name, "dlvsym") == 0);
        mkfifo = mkfifo || (admitted && std::strcmp(name, "mkfifo") == 0);
        continue;
      }
      slot_kind kind = binds_at_load(image) ? slot_kind::bound : slot_kind::call;
      if (!calls) {
        const bool got = record.type == native_cpu.got_relocation;
        if (!got && record.type != native_cpu.pointer_relocation && cpu_is_known) continue;
        kind = got ? slot_kind::bound : slot_kind::pointer;
      }
      if (record.cell % alignof(address) != 0) continue;
      slots.push(memory, {&caller, record.symbol, record.cell, entry, kind});
      caller.imported |= bit(entry);
    }
  }
  caller.has_static_cudart = holds_static_cudart(caller, dlvsym && mkfifo);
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
