// The slots through which each object calls the entry points.
#pragma once

#include "../sys/relocations.hpp"
#include "name_filter.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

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

HOOKCHECK_DETAIL_PLAIN_END
HOOKCHECK_DETAIL_BEGIN

/// The records of one stretch of a table that may be for an entry point. Symbols and their names
/// lie scattered, and waiting for them is most of an inspection. So those that have a hash are
/// judged by that, and the others are fetched together.
class relocation_batch {
 public:
  /// Only the symbols that an object defines have a hash, and in a program those whose address it
  /// takes.
  explicit relocation_batch(const object& caller)
      : image_(caller.image),
        hashes_(caller.image),
        has_own_entries_(!caller.defined.empty() || caller.is_program || caller.is_loader) {}

  /// Takes records from `at` on, and moves that past them.
  range<address> next(const relocation_table& table, address& at) {
    std::size_t count = 0;
    for (; at < table.end && count < capacity; at += table.stride) {
      const std::size_t index = symbol_index_at(at);
      __builtin_prefetch(pointer_at<const void>(at + 2048));
      records_[count] = at;
      count += static_cast<std::size_t>((index != 0) & !hashes_.has_hash_of(index));
      if (has_own_entries_ && hashes_.has_hash_of(index))
        count += entry_hashes.admits_hash(hashes_.hash_of(index)) ? 1U : 0U;
    }
    const range<address> taken{records_, count};
    for (const address each : taken) __builtin_prefetch(image_.symbols + symbol_index_at(each));
    for (const address each : taken)
      __builtin_prefetch(image_.strings + image_.symbols[symbol_index_at(each)].st_name);
    return taken;
  }

 private:
  static constexpr std::size_t capacity = 64;
  const elf_image& image_;
  gnu_hash_table hashes_;
  bool has_own_entries_;
  address records_[capacity] = {};
};

HOOKCHECK_DETAIL_END
HOOKCHECK_DETAIL_PLAIN_BEGIN

inline void observe_slot(object& caller, const relocation& record, unsigned index, bool is_call,
                         list<slot>& slots, arena& memory) {
  const entry_id entry = known_entries.all[index];
  slot_kind kind = slot_kind::call;
  if (!is_call) {
    const bool got = record.type == native_cpu.got_relocation;
    if (!got && record.type != native_cpu.pointer_relocation && cpu_is_known) return;
    kind = got ? slot_kind::bound : slot_kind::pointer;
  }
  if (record.cell % alignof(address) != 0) return;
  __builtin_prefetch(pointer_at<const void>(record.cell));
  caller.imported.insert(memory, entry);
  if (family_of(entry) != family::marker)
    slots.push(memory, {&caller, record.symbol, record.cell, entry, index, kind});
}

/// For the object that is next, so that it is there in time.
inline void prefetch_slots(const elf_image& image) {
  for (const relocation_table& table : {call_relocations(image), load_relocations(image)})
    prefetch(table.begin, table.end - table.begin < 2048 ? table.end - table.begin : 2048);
  prefetch(address_of(image.symbols), 1024);
  prefetch(address_of(image.strings), 512);
}

HOOKCHECK_DETAIL_PLAIN_END
HOOKCHECK_DETAIL_BEGIN

inline void scan_relocations(object& caller, list<slot>& slots, arena& memory) {
  const elf_image& image = caller.image;
  relocation_batch batch{caller};
  for (const bool calls : {true, false}) {
    const relocation_table table = calls ? call_relocations(image) : load_relocations(image);
    for (address at = table.begin; at < table.end;) {
      for (const address each : batch.next(table, at)) {
        const relocation record = relocation_at(image, each);
        const unsigned index = entry_index_of(image.strings + record.symbol->st_name);
        if (index != entry_count) observe_slot(caller, record, index, calls, slots, memory);
      }
    }
  }
}

HOOKCHECK_DETAIL_END
HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Appends the slots of `caller`, and notes what it imports.
inline void observe_slots(object& caller, list<slot>& slots, arena& memory) {
  scan_relocations(caller, slots, memory);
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

HOOKCHECK_DETAIL_PLAIN_END
