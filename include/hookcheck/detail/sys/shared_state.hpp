// One state for all copies of a header in a process.
#pragma once

#include <dlfcn.h>

#include "../stack/symbols.hpp"
#include "notes.hpp"

HOOKCHECK_DETAIL_BEGIN

// Within a function, leaves a note that points to `symbol`. The linker keeps or discards the two
// together.
#define HOOKCHECK_DETAIL_NOTE(type, symbol)         \
  __asm__ volatile(                                 \
      ".pushsection .note.hookcheck,\"a?\",%note\n" \
      ".balign 4\n"                                 \
      ".long 10, 4, " #type                         \
      "\n"                                          \
      ".asciz \"hookcheck\"\n"                      \
      ".balign 4\n"                                 \
      ".long " #symbol                              \
      " - .\n"                                      \
      ".popsection")

/// The first pointer that is set, among those that notes of this type lead to; else null.
[[gnu::noinline, gnu::cold]] inline void* find_shared_state(note_type type) {
  void* state = nullptr;
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    const address cell = note_target(image, type);
    if (cell != 0) state = __atomic_load_n(pointer_at<void*>(cell), __ATOMIC_ACQUIRE);
    return state != nullptr;
  });
  return state;
}

/// For the object that made a state, which points into its code: it must never be unloaded.
[[gnu::noinline, gnu::cold]] inline void keep_loaded(address within) {
  const char* path = nullptr;
  any_loaded_object([&](const dl_phdr_info& info, const elf_image& image) {
    if (segment_at(image, within) != nullptr) path = info.dlpi_name;
    return path != nullptr;
  });
  if (path != nullptr && path[0] != 0) ::dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

HOOKCHECK_DETAIL_END
