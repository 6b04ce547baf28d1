// The ELF notes by which copies of hookcheck in one process find each other's state. A note is also
// there in a program that exports nothing, and in a plugin that was opened with `RTLD_LOCAL`.
#pragma once

#include "elf.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Release 0.1 joins any state of these types, so one that it cannot use needs a new number.
enum class note_type : unsigned { guard = 1, crash_handler = 2, relays = 3 };

/// Where the object's note of that type points to, within the object; 0 if it has none.
[[gnu::noinline, gnu::cold]] inline address note_target(const elf_image& image, note_type type) {
  constexpr char name[] = "hookcheck";
  for (std::size_t index = 0; index < image.segment_count; ++index) {
    const elf_segment& segment = image.segments[index];
    address at = image.bias + segment.p_vaddr;
    if (segment.p_type != PT_NOTE || segment_at(image, at) == nullptr) continue;
    const address spare = segment.p_align == 8 ? 7 : 3;
    for (const address end = at + segment.p_memsz; at + sizeof(ElfW(Nhdr)) <= end;) {
      const auto& note = *pointer_at<const ElfW(Nhdr)>(at);
      const address contents = (at + sizeof note + note.n_namesz + spare) & ~spare;
      if (note.n_type == static_cast<unsigned>(type) && note.n_namesz == sizeof name &&
          note.n_descsz == 4 && contents + 4 <= end &&
          std::memcmp(&note + 1, name, sizeof name) == 0) {
        const std::intptr_t distance = *pointer_at<const std::int32_t>(contents);
        const address target = contents + static_cast<address>(distance);
        return segment_at(image, target) == nullptr ? 0 : target;
      }
      at = (contents + note.n_descsz + spare) & ~spare;
    }
  }
  return 0;
}

HOOKCHECK_DETAIL_END
