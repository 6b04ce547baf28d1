// Naming a code address with no heap and no new mapping: memory may be what has run out.
#pragma once

#include "../sys/loader.hpp"
#include "../sys/original_code.hpp"

HOOKCHECK_DETAIL_BEGIN

struct code_place {
  char object[512];  ///< empty if no loaded object holds the address
  char symbol[256];  ///< mangled; empty if the file has none for the address
  address in_object;
  address in_symbol;
};

/// Looks through one symbol table of `source` for the function around `place.in_object`.
[[gnu::cold]] inline bool name_from_table(const file& source, const ElfW(Ehdr) & head,
                                          const ElfW(Shdr) & table, code_place& place) {
  constexpr std::size_t batch = 64;
  elf_symbol symbols[batch];
  const std::size_t total = table.sh_size / sizeof(elf_symbol);
  for (std::size_t first = 0; first < total; first += batch) {
    const std::size_t count = total - first < batch ? total - first : batch;
    const address offset = table.sh_offset + first * sizeof(elf_symbol);
    if (!source.read_at(offset, symbols, count * sizeof(elf_symbol))) return false;
    for (std::size_t index = 0; index < count; ++index) {
      const elf_symbol& symbol = symbols[index];
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC ||
          place.in_object - symbol.st_value >= symbol.st_size) {
        continue;
      }
      ElfW(Shdr) names{};
      if (!source.read_at(head.e_shoff + table.sh_link * sizeof names, &names, sizeof names)) break;
      // A short read at the end of the file still brings the name.
      source.read_at(names.sh_offset + symbol.st_name, place.symbol, sizeof place.symbol - 1);
      place.in_symbol = place.in_object - symbol.st_value;
      return true;
    }
  }
  return false;
}

/// The file's tables, unlike those in memory, have the functions that the object does not export.
[[gnu::cold]] inline bool name_from_file(const file& source, code_place& place) {
  ElfW(Ehdr) head{};
  if (!source.read_at(0, &head, sizeof head)) return false;
  for (std::size_t index = 0; index < head.e_shnum; ++index) {
    ElfW(Shdr) section{};
    if (!source.read_at(head.e_shoff + index * sizeof section, &section, sizeof section)) break;
    const bool is_table = section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM;
    if (is_table && name_from_table(source, head, section, place)) return true;
  }
  return false;
}

[[gnu::cold]] inline bool has_function_at(const char* path, address in_object) {
  code_place place{};
  place.in_object = in_object;
  return name_from_file(file{path}, place);
}

/// Whether `part` is in the name of any symbol of the object's file.
[[gnu::cold]] inline bool has_symbol_with(const dl_phdr_info& info, text part) {
  const file source{info.dlpi_name[0] == 0 ? "/proc/self/exe" : info.dlpi_name};
  ElfW(Ehdr) head{};
  if (!source.is_open() || !source.read_at(0, &head, sizeof head)) return false;
  for (std::size_t index = 0; index < head.e_shnum; ++index) {
    ElfW(Shdr) section{};
    if (!source.read_at(head.e_shoff + index * sizeof section, &section, sizeof section)) break;
    char names[2048];
    for (std::size_t at = 0; section.sh_type == SHT_STRTAB && at < section.sh_size;
         at += sizeof names - part.size()) {
      const std::size_t size =
          section.sh_size - at < sizeof names ? section.sh_size - at : sizeof names;
      if (!source.read_at(section.sh_offset + at, names, size)) break;
      if (contains(text{names, size}, part)) return true;
    }
  }
  return false;
}

[[gnu::cold]] inline code_place place_of_code(address code) {
  code_place place{};
  with_objects_mapped([&] {
    const loaded_object holder = object_holding(code);
    if (!holder.exists()) return;
    const elf_image& image = holder.image;
    const bool is_program = holder.path[0] == 0;
    const char* path = is_program ? "/proc/self/exe" : holder.path;
    constexpr std::size_t room = sizeof place.object - 1;
    if (!is_program || read_link(path, place.object, room) == 0) {
      std::memcpy(place.object, path, ::strnlen(path, room));
    }
    place.in_object = code - image.bias;
    if (const file source{path}; is_file_of(source, image)) name_from_file(source, place);
  });
  return place;
}

HOOKCHECK_DETAIL_END
