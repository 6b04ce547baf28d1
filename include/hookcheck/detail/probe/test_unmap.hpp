// Giving up one page by each route, to see who is told.
#pragma once

#include <sys/mman.h>

#include "../model/queries.hpp"
#include "../sys/threads.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// A route that only the listener itself takes is its own way past its hook. One that nothing
/// imports is still libc's, unless the listener works by slots, and so keeps libc's heap idle.
inline bool concerns(const snapshot& process, const route& way, const listener& subscriber) {
  if (way.callers.size() > (way.callers.contains(subscriber.owner) ? 1U : 0U)) return true;
  for (const route& other : routes_of(process, munmap_entry)) {
    if (first_hop(other).how == mechanism::got && first_hop(other).owner == subscriber.owner)
      return false;
  }
  return way.usual;
}

/// Tries `munmap` and `madvise` apart, since a layer may hold one and not the other.
inline void try_unmaps(const snapshot& process, arena& memory, listener& subscriber,
                       watch& watched) {
  for (const entry_id entry : {munmap_entry, madvise_entry}) {
    for (const route& way : routes_of(process, entry)) {
      void* page =
          concerns(process, way, subscriber) && is_callable(way) ? map_pages(page_size()) : nullptr;
      if (page == nullptr) continue;
      store(watched.heard, false);
      store(watched.page, address_of(page));
      const address function = first_hop(way).target;
      const int status = entry == munmap_entry
                             ? pointer_at<int(void*, std::size_t)>(function)(page, page_size())
                             : pointer_at<int(void*, std::size_t, int)>(function)(page, page_size(),
                                                                                  MADV_DONTNEED);
      store(watched.page, address{0});
      if (entry != munmap_entry || status != 0) unmap_pages(page, page_size());
      if (status != 0) continue;
      subscriber.deliveries.push(memory, {&way, load(watched.heard)});
    }
  }
}

HOOKCHECK_DETAIL_COLD_END
