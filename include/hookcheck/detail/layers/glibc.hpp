// glibc, and the debugging allocator that it has shipped apart since 2.34.
#pragma once

#include "../sys/loader.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline bool is_glibc(const object& owner) {
  return !owner.is_program && defines(owner.image, "__libc_start_main") && is_libc(owner.image);
}

inline version glibc_version(const snapshot& process, const object& /*owner*/, arena& memory) {
  return process.libc == nullptr ? version{}
                                 : version_from(*process.libc, "gnu_get_libc_version", memory);
}

/// glibc's heap starts by moving the program break.
inline bool glibc_heap_is_in_use(const snapshot& process) {
  return process.break_cell != 0 && load_word(process.break_cell) != 0;
}

/// Whether the next call to an old glibc's heap would be its first, which runs
/// `__malloc_initialize_hook` and so can wake a dormant heap.
inline bool glibc_heap_is_unborn(const snapshot& process) {
  return process.first_use_cell != 0 && !glibc_heap_is_in_use(process) &&
         object_at(process, load_word(process.first_use_cell)) == process.libc;
}

inline constexpr layer glibc_layer = [] {
  layer it = named_layer("glibc", "glibc");
  it.matches = is_glibc;
  it.version_of = glibc_version;
  it.settings =
      "GLIBC_TUNABLES MALLOC_CHECK_ MALLOC_PERTURB_ MALLOC_TRACE MALLOC_ARENA_MAX MALLOC_MMAP_MAX_ "
      "MALLOC_MMAP_THRESHOLD_ MALLOC_TOP_PAD_ MALLOC_TRIM_THRESHOLD_ LD_AUDIT LD_BIND_NOW "
      "LD_BIND_NOT LD_DYNAMIC_WEAK";
  it.has_heap = true;
  it.signs.title = "glibc's allocator";
  it.signs.hosts = "libc.so* libc-2*";
  it.signs.sources = "malloc/malloc.c malloc/arena.c";
  it.signs.diagnostics =
      "free(): invalid pointer|free(): invalid size|free(): invalid next size|"
      "free(): double free detected in tcache|free(): unaligned chunk detected|"
      "free(): too many chunks detected in tcache|free(): corrupted unsorted chunks|"
      "double free or corruption (!prev)|double free or corruption (out)|"
      "double free or corruption (top)|double free or corruption (fasttop)|"
      "malloc(): corrupted top size|malloc(): corrupted unsorted chunks|malloc(): memory "
      "corruption|"
      "malloc(): invalid size|malloc(): invalid next size|malloc(): invalid next->prev_inuse|"
      "malloc(): mismatching next->prev_size|malloc(): unaligned tcache chunk|"
      "malloc(): unaligned fastbin chunk|malloc(): smallbin double linked list corrupted|"
      "malloc(): unsorted double linked list corrupted|malloc(): largebin double linked list "
      "corrupted|"
      "malloc_consolidate(): invalid chunk size|malloc_consolidate(): unaligned fastbin chunk|"
      "realloc(): invalid pointer|realloc(): invalid old size|realloc(): invalid next size|"
      "munmap_chunk(): invalid pointer|mremap_chunk(): invalid pointer|invalid fastbin entry "
      "(free)|"
      "tcache_thread_shutdown(): unaligned tcache chunk|corrupted size vs. prev_size|"
      "corrupted double-linked list|break adjusted to free malloc space|malloc: top chunk is "
      "corrupt|"
      "malloc assertion failure|sysmalloc: Assertion|sYSMALLOc: Assertion|_int_malloc: Assertion|"
      "(sysmalloc): assertion failed|(_int_malloc): assertion failed";
  return it;
}();

inline bool is_glibc_debug(const object& owner) {
  return starts_with(soname(owner.image), "libc_malloc_debug.");
}

/// It passes calls on, or under `MALLOC_CHECK_` and `mcheck` does not: a trial has to tell.
inline constexpr layer glibc_debug_layer = [] {
  layer it = named_layer("glibc-debug", "glibc's debug malloc");
  it.matches = is_glibc_debug;
  it.is_glibcs_heap = true;
  it.version_of = glibc_version;
  it.library = "libc_malloc_debug";
  it.signs.code.files = "libc_malloc_debug*";
  it.signs.diagnostics =
      "memory clobbered before allocated block|memory clobbered past end of allocated block|"
      "malloc_check_get_size: memory corruption";
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
