// Guards the malloc family of the whole process, and `new` and `delete` with it, and forwards to
// the next allocator in load order. Include it in exactly one source file of the program.
#pragma once

#include <malloc.h>
#include <stdlib.h>

#include "detail/guard/interpose/replacement.hpp"
#include "guard_new.hpp"

#ifdef HOOKCHECK_DETAIL_REPLACE_MALLOC
#include "detail/guard/interface.hpp"
#ifndef HOOKCHECK_DETAIL_COMPILED
#include "detail/guard/interpose/malloc_implementation.hpp"
#endif

// NOLINTBEGIN(misc-definitions-in-headers)
extern "C" {

// These have other names in the source, since each release of glibc declares others of them.
void* hookcheck_aligned_alloc(size_t alignment, size_t size) noexcept __asm__("aligned_alloc");
void* hookcheck_reallocarray(void* memory, size_t count, size_t size) noexcept
    __asm__("reallocarray");
void* hookcheck_libc_memalign(size_t alignment, size_t size) noexcept __asm__("__libc_memalign");
void hookcheck_cfree(void* memory) noexcept __asm__("cfree");

HOOKCHECK_DETAIL_REPLACEMENT void* malloc(size_t size) noexcept {
  return hookcheck::detail::library::guard_malloc(size, false, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* calloc(size_t count, size_t size) noexcept {
  return hookcheck::detail::library::guard_malloc(hookcheck::detail::total_size(count, size), true,
                                                  HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void free(void* memory) noexcept {
  hookcheck::detail::library::guard_free(memory, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* realloc(void* memory, size_t size) noexcept {
  return hookcheck::detail::library::guard_realloc(memory, size, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* hookcheck_reallocarray(void* memory, size_t count,
                                                          size_t size) noexcept {
  return hookcheck::detail::library::guard_reallocarray(
      memory, hookcheck::detail::total_size(count, size), HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT int posix_memalign(void** result, size_t alignment,
                                                size_t size) noexcept {
  return hookcheck::detail::library::guard_posix_memalign(result, alignment, size,
                                                          HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* memalign(size_t alignment, size_t size) noexcept {
  return hookcheck::detail::library::guard_memalign(alignment, size, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* hookcheck_aligned_alloc(size_t alignment, size_t size) noexcept {
  return hookcheck::detail::library::guard_aligned_alloc(alignment, size, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* valloc(size_t size) noexcept {
  return hookcheck::detail::library::guard_valloc(size, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* pvalloc(size_t size) noexcept {
  return hookcheck::detail::library::guard_pvalloc(size, HOOKCHECK_DETAIL_CALLER);
}

// Old loaders, those of glibc 2.12 and 2.17 among them, take thread-local storage from this name
// and give it to `free`.
HOOKCHECK_DETAIL_REPLACEMENT void* hookcheck_libc_memalign(size_t alignment, size_t size) noexcept {
  return hookcheck::detail::library::guard_libc_memalign(alignment, size, HOOKCHECK_DETAIL_CALLER);
}

// Binaries that were built before glibc 2.26 may import it.
HOOKCHECK_DETAIL_REPLACEMENT void hookcheck_cfree(void* memory) noexcept { free(memory); }

HOOKCHECK_DETAIL_REPLACEMENT size_t malloc_usable_size(void* memory) noexcept {
  return hookcheck::detail::library::guard_usable_size(memory);
}

}  // extern "C"
// NOLINTEND(misc-definitions-in-headers)

// As early as a program may ask for, so that the check at exit comes after its static destructors.
[[gnu::constructor(101)]] static void hookcheck_on_load() {
  hookcheck::detail::library::finish_loading();
}
#endif
