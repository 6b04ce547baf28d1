// ELF notes. Copies of hookcheck in one process find each other by theirs, since a note is also
// there in a program that exports nothing, and in a plugin that was opened with `RTLD_LOCAL`.
#pragma once

#include "elf.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

struct elf_note {
  unsigned type;
  text name;
  text contents;
};

/// Whether `visit(note)` is true for any of the `notes` of one segment.
template <class Visit>
bool any_note(text notes, std::size_t alignment, Visit visit) {
  const std::size_t spare = alignment == 8 ? 7 : 3;
  for (ElfW(Nhdr) head{}; notes.size() >= sizeof head;) {
    std::memcpy(&head, notes.data(), sizeof head);
    const std::size_t start = (sizeof head + head.n_namesz + spare) & ~spare;
    if (start + head.n_descsz > notes.size()) break;
    if (visit(elf_note{head.n_type,
                       {notes.data() + sizeof head, head.n_namesz == 0 ? 0 : head.n_namesz - 1},
                       {notes.data() + start, head.n_descsz}}))
      return true;
    notes = after(notes, (start + head.n_descsz + spare) & ~spare);
  }
  return false;
}

template <class Visit>
bool any_note(const elf_image& image, Visit visit) {
  for (const elf_segment& segment : range<elf_segment>{image.segments, image.segment_count}) {
    const address at = image.bias + segment.p_vaddr;
    if (segment.p_type == PT_NOTE && segment_at(image, at) != nullptr &&
        any_note({pointer_at<const char>(at), segment.p_memsz}, segment.p_align, visit))
      return true;
  }
  return false;
}

#define HOOKCHECK_DETAIL_QUOTE(words) #words
#define HOOKCHECK_DETAIL_STRING(words) HOOKCHECK_DETAIL_QUOTE(words)

// A state is shared within one release only, so its note's type has the release above the low byte.
// Releases before 0.3 take any note of the bare types 1 and 2 for their own.
#define HOOKCHECK_DETAIL_STATE_NOTE(kind) (HOOKCHECK_VERSION * 256 + (kind))

// The name of the variable that such a note points to. The linker must not merge two releases'.
#define HOOKCHECK_DETAIL_ANCHOR(name) \
  "hookcheck_" name "_anchor_" HOOKCHECK_DETAIL_STRING(HOOKCHECK_DETAIL_RELEASE)

// Within a function, leaves a note that points to `symbol`. The linker keeps or discards the two
// together.
// clang-format off
#define HOOKCHECK_DETAIL_NOTE(type, symbol)                  \
  __asm__ volatile(                                          \
      ".pushsection .note.hookcheck,\"a?\",%note\n"          \
      ".balign 4\n"                                          \
      ".long 10, 4, " HOOKCHECK_DETAIL_STRING(type) "\n"     \
      ".asciz \"hookcheck\"\n"                               \
      ".balign 4\n"                                          \
      ".long " symbol " - .\n"                               \
      ".popsection")
// clang-format on

enum class note_type : unsigned {
  guard = HOOKCHECK_DETAIL_STATE_NOTE(1),
  crash_handler = HOOKCHECK_DETAIL_STATE_NOTE(2),
  dispatcher = HOOKCHECK_DETAIL_STATE_NOTE(4),
  proven_splits = HOOKCHECK_DETAIL_STATE_NOTE(5),  ///< packed findings, as a `text`
  relays = 3,  ///< other copies only read these, so that all releases see a repair
  pools = 6,   ///< the same in all releases, since a program may run under another one's guard
};

inline bool is_own_note(const elf_note& note) {
  return same(note.name, "hookcheck") && note.contents.size() == 4;
}

/// Where the object's note of that type points to, within the object; 0 if it has none.
[[gnu::noinline, gnu::cold]] inline address note_target(const elf_image& image, note_type type) {
  address target = 0;
  any_note(image, [&](const elf_note& note) {
    if (note.type != static_cast<unsigned>(type) || !is_own_note(note)) return false;
    const address contents = address_of(note.contents.data());
    const std::intptr_t distance = *pointer_at<const std::int32_t>(contents);
    target = contents + static_cast<address>(distance);
    return true;
  });
  return target == 0 || segment_at(image, target) == nullptr ? 0 : target;
}

/// Whether the guard of any release is compiled into the object.
[[gnu::noinline, gnu::cold]] inline bool carries_guard(const elf_image& image) {
  return any_note(image, [](const elf_note& note) {
    return note.type % 256 == static_cast<unsigned>(note_type::guard) % 256 && is_own_note(note);
  });
}

HOOKCHECK_DETAIL_PLAIN_END
