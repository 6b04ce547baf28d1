// The cells through which an object reaches symbols by name.
#pragma once

#include "elf.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// One table of `Rel` or `Rela` records, which begin alike.
struct relocation_table {
  address begin = 0;
  address end = 0;
  std::size_t stride = 0;
};

/// The table behind the procedure linkage table, whose slots may be bound lazily.
inline relocation_table call_relocations(const elf_image& image) {
  const address begin = table_at(image, DT_JMPREL);
  if (begin == 0 || image.symbols == nullptr) return {};
  return {begin, begin + tag_value(image, DT_PLTRELSZ),
          tag_value(image, DT_PLTREL) == DT_RELA ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel))};
}

/// The table that is applied at load time, without its leading run of records that name no symbol.
inline relocation_table load_relocations(const elf_image& image) {
  const bool rela = tag_value(image, DT_RELA) != 0;
  const address begin = table_at(image, rela ? DT_RELA : DT_REL);
  if (begin == 0 || image.symbols == nullptr) return {};
  const std::size_t stride = rela ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
  address end = begin + tag_value(image, rela ? DT_RELASZ : DT_RELSZ);
  const relocation_table calls = call_relocations(image);
  if (calls.end == end) end = calls.begin;  // some linkers count those in both sizes
  return {begin + stride * tag_value(image, rela ? DT_RELACOUNT : DT_RELCOUNT), end, stride};
}

HOOKCHECK_DETAIL_PLAIN_END
HOOKCHECK_DETAIL_BEGIN

struct relocation {
  address cell;
  unsigned type;
  const elf_symbol* symbol;  ///< the table's first, nameless symbol where the record names none
};

inline constexpr unsigned relocation_type_bits = sizeof(address) == 8 ? 32 : 8;

inline std::size_t symbol_index_at(address where) {
  return pointer_at<const ElfW(Rel)>(where)->r_info >> relocation_type_bits;
}

inline relocation relocation_at(const elf_image& image, address where) {
  const auto& record = *pointer_at<const ElfW(Rel)>(where);
  return {image.bias + record.r_offset,
          static_cast<unsigned>(record.r_info & ((address{1} << relocation_type_bits) - 1)),
          image.symbols + symbol_index_at(where)};
}

[[gnu::noinline]] inline bool any_slot(const elf_image& image,
                                       bool (*visit)(void*, const char*, address), void* context) {
  for (const relocation_table& table : {call_relocations(image), load_relocations(image)}) {
    for (address at = table.begin; at < table.end; at += table.stride) {
      const relocation record = relocation_at(image, at);
      if (record.symbol != image.symbols && record.cell % alignof(address) == 0 &&
          visit(context, image.strings + record.symbol->st_name, record.cell))
        return true;
    }
  }
  return false;
}

HOOKCHECK_DETAIL_END
HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Whether `visit(name, cell)` is true for any slot of the object. The loop is compiled only once.
template <class Visit>
[[gnu::always_inline]] inline bool any_slot(const elf_image& image, Visit visit) {
  return any_slot(
      image,
      [](void* it, const char* name, address cell) -> bool {
        return (*static_cast<Visit*>(it))(name, cell);
      },
      &visit);
}

HOOKCHECK_DETAIL_PLAIN_END
HOOKCHECK_DETAIL_BEGIN

/// Whether the object takes `name` from another. It reads every record, so it is for rare
/// questions.
[[gnu::noinline]] inline bool imports(const elf_image& image, const char* name) {
  if (defines(image, name)) return false;
  const gnu_hash_table hashes{image};
  const std::uint32_t wanted = symbol_name{name}.hash | 1;
  for (const relocation_table& table : {call_relocations(image), load_relocations(image)}) {
    for (address at = table.begin; at < table.end; at += table.stride) {
      const std::size_t index = symbol_index_at(at);
      if ((!hashes.has_hash_of(index) || (hashes.hash_of(index) | 1) == wanted) &&
          std::strcmp(image.strings + image.symbols[index].st_name, name) == 0)
        return true;
    }
  }
  return false;
}

HOOKCHECK_DETAIL_END
