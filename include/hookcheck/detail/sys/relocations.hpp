// The cells through which an object reaches symbols by name.
#pragma once

#include "elf.hpp"

HOOKCHECK_DETAIL_BEGIN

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

struct relocation {
  address cell;
  unsigned type;
  const elf_symbol* symbol;  ///< the table's first, nameless symbol where the record names none
};

inline relocation relocation_at(const elf_image& image, address where) {
  constexpr unsigned type_bits = sizeof(address) == 8 ? 32 : 8;
  const auto& record = *pointer_at<const ElfW(Rel)>(where);
  return {image.bias + record.r_offset,
          static_cast<unsigned>(record.r_info & ((address{1} << type_bits) - 1)),
          image.symbols + (record.r_info >> type_bits)};
}

/// Whether the object has a slot for `name`. It reads every record, so it is for rare questions.
[[gnu::noinline]] inline bool imports(const elf_image& image, const char* name) {
  for (const relocation_table table : {call_relocations(image), load_relocations(image)}) {
    for (address at = table.begin; at < table.end; at += table.stride) {
      const elf_symbol* symbol = relocation_at(image, at).symbol;
      if (symbol->st_shndx == SHN_UNDEF && std::strcmp(image.strings + symbol->st_name, name) == 0)
        return true;
    }
  }
  return false;
}

inline bool binds_at_load(const elf_image& image) {
  return (tag_value(image, DT_FLAGS) & DF_BIND_NOW) != 0 ||
         (tag_value(image, DT_FLAGS_1) & DF_1_NOW) != 0;
}

HOOKCHECK_DETAIL_END
