// The linker's fingerprint of an object, which tells whether a file is the one that ran.
#pragma once

#include "../sys/loader.hpp"
#include "../sys/notes.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// In hex digits; empty if the note is something else.
inline text build_id_in(arena& memory, const elf_note& note) {
  if (note.type != NT_GNU_BUILD_ID || !same(note.name, "GNU")) return {};
  writer out{memory};
  for (const char byte : note.contents) {
    for (const int shift : {4, 0}) out.add("0123456789abcdef"[byte >> shift & 15]);
  }
  return out.result();
}

/// Empty if the object has none.
inline text build_id(arena& memory, const elf_image& image) {
  text found;
  any_note(image, [&](const elf_note& note) {
    found = build_id_in(memory, note);
    return !found.empty();
  });
  return found;
}

/// That of the loaded object which holds `code`.
inline text build_id_at(arena& memory, address code) {
  text found;
  with_objects_mapped([&] { found = build_id(memory, object_holding(code).image); });
  return found;
}

/// False unless `source` is an ELF file of this machine's word size.
inline bool read_elf_header(const file& source, ElfW(Ehdr) & head) {
  return source.read_at(0, &head, sizeof head) && std::memcmp(head.e_ident, ELFMAG, SELFMAG) == 0 &&
         head.e_phentsize == sizeof(elf_segment);
}

/// Empty if the file has none, cannot be read, or is no object.
inline text build_id(arena& memory, const char* path) {
  const file source{path};
  ElfW(Ehdr) head{};
  text found;
  if (!read_elf_header(source, head)) return found;
  for (std::size_t index = 0; index < head.e_phnum && found.empty(); ++index) {
    elf_segment segment{};
    if (!source.read_at(head.e_phoff + index * sizeof segment, &segment, sizeof segment)) break;
    char notes[512];
    const std::size_t size = segment.p_filesz < sizeof notes ? segment.p_filesz : sizeof notes;
    if (segment.p_type != PT_NOTE || !source.read_at(segment.p_offset, notes, size)) continue;
    any_note({notes, size}, segment.p_align, [&](const elf_note& note) {
      found = build_id_in(memory, note);
      return !found.empty();
    });
  }
  return found;
}

HOOKCHECK_DETAIL_COLD_END
