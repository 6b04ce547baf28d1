// Pages that the program is given. They come and go through libc, never by a raw system call: a
// registration cache that hooks it has to hear of them.
#pragma once

#include <sys/mman.h>

#include "raw.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Zeroed pages for the program, or 0.
inline address map_visibly(std::size_t size) {
  const address pages =
      address_of(::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  return pages == ~address{0} ? 0 : pages;
}

inline void unmap_visibly(address pages, std::size_t size) {
  ::munmap(pointer_at<void>(pages), size);
}

inline void discard_pages(address pages, std::size_t size) {
  ::madvise(pointer_at<void>(pages), size, MADV_DONTNEED);
}

inline bool protect_pages(address pages, std::size_t size, int allowed = PROT_NONE) {
  return ::mprotect(pointer_at<void>(pages), size, allowed) == 0;
}

/// Where the pages are now, or 0 if they stay as they were.
inline address remap_visibly(address pages, std::size_t size, std::size_t new_size) {
  const address moved =
      address_of(::mremap(pointer_at<void>(pages), size, new_size, MREMAP_MAYMOVE));
  return moved == ~address{0} ? 0 : moved;
}

HOOKCHECK_DETAIL_END
