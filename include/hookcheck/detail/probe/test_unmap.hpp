// Giving up one page by each route, to see who is told.
#pragma once

#include <sys/mman.h>

#include "../model/ways.hpp"
#include "../sys/mappings.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The others have no harmless trial. Moving the break races with `malloc` on other threads, and at
/// a `shmdt` one listener reads the whole memory map and another empties its cache.
inline bool has_trial(entry_id entry) {
  return entry == munmap_entry || entry == madvise_entry || entry == mremap_entry ||
         entry == mmap_entry || entry == mmap64_entry;
}

/// Gives up the second of two pages by `way`. False if the call failed.
inline bool give_up_second_page(const route& way, char* pages) {
  const address function = first_hop(way).target;
  const std::size_t size = page_size();
  char* page = pages + size;
  if (way.entry == munmap_entry)
    return pointer_at<int(void*, std::size_t)>(function)(page, size) == 0;
  if (way.entry == madvise_entry)
    return pointer_at<int(void*, std::size_t, int)>(function)(page, size, MADV_DONTNEED) == 0;
  if (way.entry == mremap_entry) {
    using remap = void*(void*, std::size_t, std::size_t, int, ...);
    return pointer_at<remap>(function)(pages, 2 * size, size, 0, nullptr) == pages;
  }
  // Where the offset is one word, the other half of this zero is ignored.
  using map = void*(void*, std::size_t, int, int, int, std::int64_t);
  constexpr int flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS;
  return pointer_at<map>(function)(page, size, PROT_READ, flags, -1, 0) == page;
}

/// With a null `way` the pages only come and go by raw calls, which takes about as long.
[[gnu::noinline]] inline bool give_up_test_page(const route* way, watch& watched) {
  auto* pages = static_cast<char*>(map_pages(2 * page_size()));
  if (pages == nullptr) return false;
  store(watched.heard, false);
  store(watched.page, address_of(pages) + page_size());
  const bool done = way != nullptr && give_up_second_page(*way, pages);
  store(watched.page, address{0});
  // A page that is gone may be another thread's by now.
  const bool is_gone = done && (way->entry == munmap_entry || way->entry == mremap_entry);
  unmap_pages(pages, (is_gone ? 1 : 2) * page_size());
  return done;
}

/// Other threads raise the count too. So a rise proves delivery only on a route that ends where it
/// should, or if it comes again and again with the test page and never without.
inline void try_by_count(const snapshot& process, arena& memory, listener& subscriber,
                         const route& way, watch& watched) {
  const safe_reader reader;
  const auto rises = [&](const route* by, bool& rose) {
    address before = 0;
    address now = 0;
    const bool done = reader.read(watched.counter, &before, sizeof before) &&
                      (give_up_test_page(by, watched) || by == nullptr) &&
                      reader.read(watched.counter, &now, sizeof now);
    rose = now != before;
    return done;
  };
  const object* hook = subscriber.fed_by == nullptr ? subscriber.owner : subscriber.fed_by;
  const bool should_arrive =
      passes_through(way, hook) || is_relayed(process, last_hop(way).owner, subscriber);
  constexpr int enough = 6;
  bool rose = false;
  for (int round = 0, quiet = 0; round < 4 * enough && rises(&way, rose); ++round) {
    if (!rose || should_arrive || quiet == enough)
      return subscriber.deliveries.push(memory, {&way, rose, true});
    quiet = rises(nullptr, rose) && !rose ? quiet + 1 : 0;
  }
}

/// A route straight into the hook of `source`, which nobody takes; or null.
inline const route* own_route(arena& memory, const object& source) {
  const char* name = layer_of(&source).own_munmap;
  const address hook = name == nullptr || !source.settled ? 0 : find_address(source.image, name);
  list<route> made;
  route way{};
  way.entry = munmap_entry;
  way.hops.push(memory, {mechanism::symbol, reach::code, hook, &source, 0, 0});
  made.push(memory, way);
  return hook == 0 || memory.exhausted() ? nullptr : made.begin();
}

/// Tries each call apart, since a layer may hold one and not another.
inline void try_unmaps(const snapshot& process, arena& memory, listener& subscriber,
                       watch& watched) {
  const auto try_way = [&](const route& way) {
    if (!has_trial(way.entry) || !is_callable(way)) return;
    if (watched.counter != 0) return try_by_count(process, memory, subscriber, way, watched);
    if (give_up_test_page(&way, watched))
      subscriber.deliveries.push(memory, {&way, load(watched.heard), true});
  };
  for_each_way(process, try_way);
  // The source of a relay may hold only calls that have no trial.
  for (const hand_over& each : process.relays) {
    const route* way =
        is_relayed(process, each.source, subscriber) ? own_route(memory, *each.source) : nullptr;
    if (way != nullptr) try_way(*way);
  }
}

HOOKCHECK_DETAIL_PLAIN_END
