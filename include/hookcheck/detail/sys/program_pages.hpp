// Pages that the program is given. They come and go through libc, never by a raw system call: a
// registration cache that hooks it has to hear of them.
#pragma once

#include <sys/mman.h>

#include "raw.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Zeroed pages for the program, or 0.
inline address map_visibly(std::size_t size, int allowed = PROT_READ | PROT_WRITE,
                           address hint = 0) {
  const address pages =
      address_of(::mmap(pointer_at<void>(hint), size, allowed, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  return pages == ~address{0} ? 0 : pages;
}

inline void unmap_visibly(address pages, std::size_t size) {
  if (size != 0) ::munmap(pointer_at<void>(pages), size);
}

/// False if something else lies there.
inline bool map_visibly_at(address wanted, std::size_t size, int allowed) {
  const address pages = map_visibly(size, allowed, wanted);
  if (pages != 0 && pages != wanted) unmap_visibly(pages, size);
  return pages == wanted;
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

/// Moves them over what lies at `to`. Some hooks drop that argument, so they are told by a call
/// that changes nothing.
inline bool move_visibly(address pages, std::size_t size, std::size_t new_size, address to) {
  return ::mremap(pointer_at<void>(pages), size, size, 0) != MAP_FAILED &&
         ::syscall(SYS_mremap, pages, size, new_size, long{MREMAP_MAYMOVE | MREMAP_FIXED}, to) !=
             -1;
}

HOOKCHECK_DETAIL_END
