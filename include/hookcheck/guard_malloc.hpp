// Guards the malloc family of the whole process, and `new` and `delete` with it, and forwards to
// the next allocator in load order. Include it in exactly one source file of the program.
#pragma once

#include <malloc.h>
#include <stdlib.h>

#include "detail/guard/interpose/replacement.hpp"
#include "guard_new.hpp"

#ifdef HOOKCHECK_DETAIL_REPLACE_MALLOC
#include "detail/guard/interpose/interposer.hpp"

// NOLINTBEGIN(misc-definitions-in-headers)
extern "C" {

HOOKCHECK_DETAIL_REPLACEMENT void* malloc(size_t size) noexcept {
  return hookcheck::detail::guarded::guarded_malloc(size, false, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* calloc(size_t count, size_t size) noexcept {
  using namespace hookcheck::detail::guarded;
  return guarded_malloc(total_size(count, size), true, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void free(void* memory) noexcept {
  hookcheck::detail::guarded::guarded_free(memory, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* realloc(void* memory, size_t size) noexcept {
  return hookcheck::detail::guarded::guarded_realloc(memory, size, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* reallocarray(void* memory, size_t count, size_t size) noexcept {
  using namespace hookcheck::detail::guarded;
  const size_t total = total_size(count, size);
  if (total > PTRDIFF_MAX) return fail_with(ENOMEM);
  return serves_process() ? guarded_realloc(memory, total, HOOKCHECK_DETAIL_CALLER)
                          : realloc(memory, total);
}

HOOKCHECK_DETAIL_REPLACEMENT int posix_memalign(void** result, size_t alignment,
                                                size_t size) noexcept {
  return hookcheck::detail::guarded::guarded_posix_memalign(result, alignment, size,
                                                            HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* memalign(size_t alignment, size_t size) noexcept {
  using namespace hookcheck::detail::guarded;
  return guarded_memalign(next.memalign, alignment, size, HOOKCHECK_DETAIL_CALLER);
}

// Under another name in the source: conda-forge's glibc 2.12 defines it in <stdlib.h>.
void* hookcheck_aligned_alloc(size_t alignment, size_t size) noexcept __asm__("aligned_alloc");
HOOKCHECK_DETAIL_REPLACEMENT void* hookcheck_aligned_alloc(size_t alignment, size_t size) noexcept {
  using namespace hookcheck::detail::guarded;
  // C11 asked for a multiple of the alignment, and some allocators still do.
  return aligned_by_rare_name(next.aligned_alloc, alignment, size, HOOKCHECK_DETAIL_CALLER,
                              (size & (alignment - 1)) != 0);
}

HOOKCHECK_DETAIL_REPLACEMENT void* valloc(size_t size) noexcept {
  using namespace hookcheck::detail;
  return guarded::guarded_pages(guarded::next.valloc, size, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* pvalloc(size_t size) noexcept {
  using namespace hookcheck::detail;
  if (size > PTRDIFF_MAX) return guarded::fail_with(ENOMEM);
  return guarded::guarded_pages(guarded::next.pvalloc, guarded::round_up(size, page_size()),
                                HOOKCHECK_DETAIL_CALLER);
}

// Old loaders, those of glibc 2.12 and 2.17 among them, take thread-local storage from this name
// and give it to `free`.
HOOKCHECK_DETAIL_REPLACEMENT void* __libc_memalign(size_t alignment, size_t size) noexcept {
  using namespace hookcheck::detail::guarded;
  return guarded_libc_memalign(alignment, size, HOOKCHECK_DETAIL_CALLER);
}

// Binaries that were built before glibc 2.26 may import it.
HOOKCHECK_DETAIL_REPLACEMENT void cfree(void* memory) noexcept { free(memory); }

HOOKCHECK_DETAIL_REPLACEMENT size_t malloc_usable_size(void* memory) noexcept {
  return hookcheck::detail::guarded::guarded_usable_size(memory);
}

}  // extern "C"
// NOLINTEND(misc-definitions-in-headers)

// As early as a program may ask for, so that the check at exit comes after its static destructors.
[[gnu::constructor(101)]] static void hookcheck_on_load() {
  hookcheck::detail::guarded::finish_interposer();
}
#endif
