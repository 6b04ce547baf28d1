// The functions of ../interface.hpp that the replaced malloc family calls.
#pragma once

#include "interposer.hpp"

// NOLINTBEGIN(misc-definitions-in-headers): one source of the library includes this
HOOKCHECK_DETAIL_INTERFACE_BEGIN

HOOKCHECK_DETAIL_FAST_CALL void* guard_malloc(std::size_t size, bool zeroed,
                                              call_site site) noexcept {
  return guarded::guarded_malloc(size, zeroed, site);
}

HOOKCHECK_DETAIL_FAST_CALL void guard_free(void* block, call_site site) noexcept {
  guarded::guarded_free(block, site);
}

HOOKCHECK_DETAIL_CALL void* guard_realloc(void* block, std::size_t size, call_site site) noexcept {
  return guarded::guarded_realloc(block, size, site);
}

HOOKCHECK_DETAIL_CALL void* guard_reallocarray(void* block, std::size_t size,
                                               call_site site) noexcept {
  if (size > PTRDIFF_MAX) return guarded::fail_with(ENOMEM);
  return guarded::serves_process() ? guarded::guarded_realloc(block, size, site)
                                   : ::realloc(block, size);
}

HOOKCHECK_DETAIL_CALL int guard_posix_memalign(void** result, std::size_t alignment,
                                               std::size_t size, call_site site) noexcept {
  return guarded::guarded_posix_memalign(result, alignment, size, site);
}

HOOKCHECK_DETAIL_CALL void* guard_memalign(std::size_t alignment, std::size_t size,
                                           call_site site) noexcept {
  return guarded::guarded_memalign(guarded::next.memalign, alignment, size, site);
}

HOOKCHECK_DETAIL_CALL void* guard_aligned_alloc(std::size_t alignment, std::size_t size,
                                                call_site site) noexcept {
  // C11 asked for a multiple of the alignment, and some allocators still do.
  return guarded::aligned_by_rare_name(guarded::next.aligned_alloc, alignment, size, site,
                                       (size & (alignment - 1)) != 0);
}

HOOKCHECK_DETAIL_CALL void* guard_libc_memalign(std::size_t alignment, std::size_t size,
                                                call_site site) noexcept {
  return guarded::guarded_libc_memalign(alignment, size, site);
}

HOOKCHECK_DETAIL_CALL void* guard_valloc(std::size_t size, call_site site) noexcept {
  return guarded::guarded_pages(guarded::next.valloc, size, site);
}

HOOKCHECK_DETAIL_CALL void* guard_pvalloc(std::size_t size, call_site site) noexcept {
  if (size > PTRDIFF_MAX) return guarded::fail_with(ENOMEM);
  return guarded::guarded_pages(guarded::next.pvalloc, guarded::round_up(size, page_size()), site);
}

HOOKCHECK_DETAIL_CALL std::size_t guard_usable_size(void* block) noexcept {
  return guarded::guarded_usable_size(block);
}

HOOKCHECK_DETAIL_CALL void finish_loading() noexcept { guarded::finish_interposer(); }

HOOKCHECK_DETAIL_INTERFACE_END
// NOLINTEND(misc-definitions-in-headers)
