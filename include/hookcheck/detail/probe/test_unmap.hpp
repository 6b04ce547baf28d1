// Giving up one page by each route, to see who is told.
#pragma once

#include <sys/mman.h>

#include "../model/queries.hpp"
#include "../sys/raw.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// The page that a trial is about. A listener's callback may run on any thread, for any unmap.
struct watch {
  address page;
  bool heard;

  void notice(address begin, std::size_t size) {
    const address watched = __atomic_load_n(&page, __ATOMIC_ACQUIRE);
    if (watched != 0 && watched - begin < size) __atomic_store_n(&heard, true, __ATOMIC_RELEASE);
  }
};

/// A route that only the listener itself takes is its own way past its hook. One that nothing
/// imports is still libc's, unless the listener works by slots, and so keeps libc's heap idle.
inline bool concerns(const snapshot& process, const route& way, const listener& ear) {
  if (way.callers.size() > (way.callers.contains(ear.owner) ? 1U : 0U)) return true;
  for (const route& other : routes_of(process, munmap_entry)) {
    if (first_hop(other).how == mechanism::got && first_hop(other).owner == ear.owner) return false;
  }
  return way.usual;
}

/// Tries `munmap` and `madvise` apart, since a layer may hold one and not the other.
inline void try_unmaps(const snapshot& process, arena& memory, listener& ear, watch& eye) {
  for (const entry_id entry : {munmap_entry, madvise_entry}) {
    for (const route& way : routes_of(process, entry)) {
      void* page =
          concerns(process, way, ear) && is_callable(way) ? map_pages(page_size()) : nullptr;
      if (page == nullptr) continue;
      __atomic_store_n(&eye.heard, false, __ATOMIC_RELEASE);
      __atomic_store_n(&eye.page, address_of(page), __ATOMIC_RELEASE);
      const address function = first_hop(way).target;
      const int status = entry == munmap_entry
                             ? pointer_at<int(void*, std::size_t)>(function)(page, page_size())
                             : pointer_at<int(void*, std::size_t, int)>(function)(page, page_size(),
                                                                                  MADV_DONTNEED);
      __atomic_store_n(&eye.page, address{0}, __ATOMIC_RELEASE);
      if (entry != munmap_entry || status != 0) unmap_pages(page, page_size());
      if (status != 0) continue;
      ear.deliveries.push(memory, {&way, __atomic_load_n(&eye.heard, __ATOMIC_ACQUIRE)});
    }
  }
}

HOOKCHECK_DETAIL_COLD_END
