// glibc, and the debugging allocator that it has shipped apart since 2.34.
#pragma once

#include "../model/crash_signs.hpp"
#include "../model/queries.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline constexpr layer glibc_layer{
    "glibc",
    "glibc",
    [](const object& owner) {
      return !owner.is_program && defines(owner.image, "__libc_start_main") &&
             defines(owner.image, "gnu_get_libc_version");
    },
    heap_role::own,
    [](const snapshot&, const object& owner, arena& memory) {
      return version_from(owner, "gnu_get_libc_version", memory);
    },
};

/// glibc's heap starts by moving the program break.
inline bool glibc_heap_is_in_use(const snapshot& process) {
  return process.break_cell != 0 && load_word(process.break_cell) != 0;
}

/// Whether the next call to an old glibc's heap would be its first, which runs
/// `__malloc_initialize_hook` and so can wake Open MPI's ptmalloc2.
inline bool glibc_heap_is_unborn(const snapshot& process) {
  return process.first_use_cell != 0 && !glibc_heap_is_in_use(process) &&
         object_at(process, load_word(process.first_use_cell)) == process.libc;
}

inline constexpr layer glibc_debug_layer{
    "glibc-debug",
    "glibc's debug malloc",
    [](const object& owner) { return starts_with(soname(owner.image), "libc_malloc_debug."); },
    heap_role::none,  // it passes calls on, or under `MALLOC_CHECK_` and `mcheck` does not
    [](const snapshot& process, const object&, arena&) {
      return process.libc == nullptr ? text{} : process.libc->version;
    },
    "libc_malloc_debug",
};

inline constexpr crash_signs glibc_signs{
    &glibc_layer,
    "glibc's allocator",
    false,
    "",
    "libc.so* libc-2*",
    "",
    "malloc/malloc.c malloc/arena.c",
    "free(): invalid pointer|free(): invalid size|free(): invalid next size|"
    "free(): double free detected in tcache|free(): unaligned chunk detected|"
    "free(): too many chunks detected in tcache|free(): corrupted unsorted chunks|"
    "double free or corruption (!prev)|double free or corruption (out)|"
    "double free or corruption (top)|double free or corruption (fasttop)|"
    "malloc(): corrupted top size|malloc(): corrupted unsorted chunks|malloc(): memory corruption|"
    "malloc(): invalid size|malloc(): invalid next size|malloc(): invalid next->prev_inuse|"
    "malloc(): mismatching next->prev_size|malloc(): unaligned tcache chunk|"
    "malloc(): unaligned fastbin chunk|malloc(): smallbin double linked list corrupted|"
    "malloc(): unsorted double linked list corrupted|malloc(): largebin double linked list "
    "corrupted|"
    "malloc_consolidate(): invalid chunk size|malloc_consolidate(): unaligned fastbin chunk|"
    "realloc(): invalid pointer|realloc(): invalid old size|realloc(): invalid next size|"
    "munmap_chunk(): invalid pointer|mremap_chunk(): invalid pointer|invalid fastbin entry (free)|"
    "tcache_thread_shutdown(): unaligned tcache chunk|corrupted size vs. prev_size|"
    "corrupted double-linked list|break adjusted to free malloc space|malloc: top chunk is corrupt|"
    "malloc assertion failure|sysmalloc: Assertion|sYSMALLOc: Assertion|_int_malloc: Assertion|"
    "(sysmalloc): assertion failed|(_int_malloc): assertion failed"};

inline constexpr crash_signs glibc_debug_signs{
    &glibc_debug_layer,
    "glibc's debug malloc",
    false,
    "libc_malloc_debug*",
    "",
    "",
    "",
    "memory clobbered before allocated block|memory clobbered past end of allocated block|"
    "malloc_check_get_size: memory corruption"};

HOOKCHECK_DETAIL_COLD_END
