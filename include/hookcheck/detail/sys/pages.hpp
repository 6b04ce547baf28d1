// Pages at a chosen address, by raw system calls that no listener hears of.
#pragma once

#include "raw.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Whether the page at `where` is mapped and in memory.
inline bool is_resident(address where) {
  unsigned char state = 0;
  return ::syscall(SYS_mincore, where & ~(page_size() - 1), 1L, &state) == 0 && (state & 1) != 0;
}

/// Whether the range, which starts a page, has no hole.
inline bool is_all_mapped(address pages, std::size_t size) {
  const errno_keeper keeper;
  return ::syscall(SYS_msync, pages, size, long{MS_ASYNC}) == 0 || errno != ENOMEM;
}

/// Makes pages of our own zero, and no longer resident.
inline void clear_pages(address pages, std::size_t size) {
  ::syscall(SYS_madvise, pages, size, long{MADV_DONTNEED});
}

/// False if something else has been mapped there meanwhile.
inline bool map_pages_at(char* where, std::size_t size) {
  void* pages = map_pages(size, 0, where);
  if (pages != nullptr && pages != where) unmap_pages(pages, size);
  return pages == where;
}

HOOKCHECK_DETAIL_END
