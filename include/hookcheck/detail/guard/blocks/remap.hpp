// Changing the size of a block that is alone, without a copy. Its record says that it is released
// meanwhile, so that no other thread looks at it.
#pragma once

#include "../quarantine/empty.hpp"
#include "arrays.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Calls `change()`, which may move the span's ends, while the span is out of the page map: other
/// threads may put theirs where it was.
template <class Change>
bool while_unlisted(process_state& state, span& it, Change change) {
  {
    const list_guard held{state, state.pool.lock};
    state.spans.remove(it);
  }
  const bool is_changed = change();
  for (unsigned attempt = 0; !state.spans.add(it); ++attempt) {
    if (attempt == 0) give_back_all(state, true);
    spend_reserve(state);
    wait_a_little(attempt);
    if (attempt < attempts_per_second) continue;
    message{}.add("hookcheck: there is no memory left for the guard's page map\n").print();
    std::abort();  // the block has moved, and there is no way back
  }
  return is_changed;
}

/// The underlying `realloc` needs neither a copy nor room for two.
inline bool reallocate_on_heap(process_state& state, span& it, std::size_t size) {
  const std::size_t offset = it.first() - it.begin;
  const std::size_t whole = offset + heap_size(state, size, it.alignment);
  const address begin = address_of(state.underlying.realloc(pointer_at<void>(it.begin), whole));
  if (begin == 0) return false;
  it.begin = begin;
  it.end = begin + whole;
  const address user = round_up(begin + offset, it.alignment);
  if (user != begin + offset)
    std::memmove(pointer_at<void>(user), pointer_at<void>(begin + offset), smaller(it.size, size));
  set_block_on_heap(it, user, size);
  return true;
}

/// Takes pages from the rear zone, while that stays as wide as the block.
inline bool grow_into_zone(span& it, address open_end, std::size_t size) {
  const std::size_t least_zone = has_wide_zones(it) ? size : page_size();
  return open_end + least_zone <= it.end && smaller(least_zone, size) <= it.open_begin - it.begin &&
         protect_pages(it.open_end, open_end - it.open_end, read_and_write);
}

/// The pages are unmapped, so that a cache hears of it. The rear zone is then mapped anew.
inline bool shrink_array(process_state& state, span& it, address open_end, std::size_t size) {
  const std::size_t page = page_size();
  if (!protect_pages(open_end, it.open_end - open_end, zone_access(it.store))) return false;
  const address kept = larger(open_end + page, it.begin + least_array);
  if (kept >= smaller(it.open_begin + it.touched, it.end)) return true;
  const std::size_t zone = smaller(zone_width(state, size, false), it.end - kept);
  unmap_visibly(kept, it.end - kept);
  it.end = map_visibly_at(kept, zone, zone_access(it.store)) ? kept + zone : kept;
  it.touched = 0;
  return true;
}

/// The kernel has moved the open pages to `moved`. This unmaps the old zones.
inline void follow_pages(span& it, address moved, address begin, address end) {
  unmap_visibly(it.begin, it.open_begin - it.begin);
  unmap_visibly(it.open_end, it.end - it.open_end);
  it.minus_first -= moved - it.open_begin;
  it.begin = begin;
  it.end = end;
}

/// Maps new zones, and has the pages moved between them. That needs room for both.
inline bool move_between_new_zones(process_state& state, span& it, std::size_t open) {
  const std::size_t zone = zone_width(state, open, false);
  const address begin = zone < open ? 0 : map_visibly(open + 2 * zone, zone_access(it.store));
  if (begin == 0) return false;
  if (!move_visibly(it.open_begin, open_size(it), open, begin + zone)) {
    unmap_visibly(begin, open + 2 * zone);
    return false;
  }
  follow_pages(it, begin + zone, begin, begin + open + 2 * zone);
  return true;
}

/// Where address space is short, the kernel chooses the place, and the zones are narrow.
inline bool move_anywhere(process_state& state, span& it, std::size_t open) {
  const std::size_t zone = zone_width(state, open, true);
  const std::size_t rear = larger(zone, least_array - smaller(least_array, open));
  const address moved = remap_visibly(it.open_begin, open_size(it), open + rear);
  if (moved == 0) return false;
  protect_pages(moved + open, rear, zone_access(it.store));
  const bool has_front = map_visibly_at(moved - zone, zone, zone_access(it.store));
  follow_pages(it, moved, has_front ? moved - zone : moved, moved + open + rear);
  return true;
}

/// The block keeps its place within its first page. False if it stays as it was.
inline bool resize_between_zones(process_state& state, span& it, std::size_t size, bool may_move) {
  const address open_end = round_up(it.first() + size + least_tail(it.store), page_size());
  const address open_begin = it.open_begin;
  const address user = it.first();
  const auto change = [&] {
    if (open_end < it.open_end) return shrink_array(state, it, open_end, size);
    return move_between_new_zones(state, it, open_end - open_begin) ||
           move_anywhere(state, it, open_end - open_begin);
  };
  if (open_end != it.open_end && !(open_end > it.open_end && grow_into_zone(it, open_end, size)) &&
      !((open_end < it.open_end || (may_move && it.alignment <= page_size())) &&
        while_unlisted(state, it, change)))
    return false;
  set_block(it, it.first(), size);
  fit_pages_to_block(it);
  it.open_begin = open_begin + (it.first() - user);  // it may lie further off than a page
  count_zone_bytes(state, it, it.end - it.begin - open_size(it));
  return true;
}

/// Within its headroom, or else by the allocator if it `may_move`.
inline bool resize_on_heap(process_state& state, span& it, std::size_t size, bool may_move) {
  const address end = it.first() + size + heap_tail(size, it.alignment);
  if (end <= it.end && size > (it.end - it.begin) / 2) {
    set_block_on_heap(it, it.first(), size);
    return true;
  }
  return may_move && while_unlisted(state, it, [&] { return reallocate_on_heap(state, it, size); });
}

HOOKCHECK_DETAIL_GUARD_END
