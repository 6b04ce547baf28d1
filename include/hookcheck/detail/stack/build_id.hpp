// The linker's fingerprint of an object, which tells whether a file is the one that ran.
#pragma once

#include "../sys/loader.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// The build id among the `notes` of one segment, in hex digits.
inline text build_id_among(arena& memory, text notes, std::size_t alignment) {
  const std::size_t spare = alignment == 8 ? 7 : 3;
  for (ElfW(Nhdr) note{}; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    const bool is_gnu = note.n_namesz == 4 && starts_with(after(notes, sizeof note), "GNU");
    notes = after(notes, (sizeof note + note.n_namesz + spare) & ~spare);
    if (is_gnu && note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= notes.size()) {
      writer out{memory};
      for (const char byte : text{notes.data(), note.n_descsz}) {
        for (const int shift : {4, 0}) out.add("0123456789abcdef"[byte >> shift & 15]);
      }
      return out.result();
    }
    notes = after(notes, (note.n_descsz + spare) & ~spare);
  }
  return {};
}

/// Empty if the object has none.
inline text build_id(arena& memory, const elf_image& image) {
  text found;
  for (const elf_segment& segment : range<elf_segment>{image.segments, image.segment_count}) {
    const address notes = image.bias + segment.p_vaddr;
    if (found.empty() && segment.p_type == PT_NOTE && segment_at(image, notes) != nullptr)
      found =
          build_id_among(memory, {pointer_at<const char>(notes), segment.p_memsz}, segment.p_align);
  }
  return found;
}

/// That of the loaded object which holds `code`.
inline text build_id_at(arena& memory, address code) {
  text found;
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    if (segment_at(image, code) == nullptr) return false;
    found = build_id(memory, image);
    return true;
  });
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
    if (segment.p_type == PT_NOTE && source.read_at(segment.p_offset, notes, size))
      found = build_id_among(memory, {notes, size}, segment.p_align);
  }
  return found;
}

HOOKCHECK_DETAIL_COLD_END
