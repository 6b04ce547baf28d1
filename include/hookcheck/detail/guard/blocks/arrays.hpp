// Whether an array can have zones, and memory from the underlying allocator for one that cannot.
#pragma once

#include "../watch/signals.hpp"
#include "spare_arrays.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// A block that has no memory yet, and then the place that it is given.
struct plan {
  std::size_t size;
  std::size_t alignment;
  std::size_t headroom;  ///< for it to grow into
  bool zeroed;
  record seen;
  watch_match match;
  span* home;
  std::size_t slot;

  stack_id stack() const { return static_cast<stack_id>(stack_field.in(seen)); }
};

/// What kind of pages the underlying allocator gives a block of about that size. It is asked once.
[[gnu::noinline, gnu::cold]] inline page_kind try_page_kind(process_state& state,
                                                            std::size_t size) {
  void* sample = state.underlying.malloc(size);
  if (sample == nullptr) return page_kind::unknown;
  const page_kind kind = kind_of_pages(address_of(sample) + size / 2);
  state.underlying.free(sample);
  return kind;
}

inline page_kind page_kind_for(process_state& state, std::size_t size) {
  if (load(state.zones.allocator_keeps_pages)) return page_kind::special;
  size = smaller(larger(size, least_array), 2 * resident_size);
  unsigned char& known = state.zones.kinds[63 - __builtin_clzl(size)];
  if (load(known) == 0) store(known, static_cast<unsigned char>(try_page_kind(state, size)));
  return static_cast<page_kind>(load(known));
}

/// Reading a page does not make it resident.
inline bool is_zero(address piece, std::size_t length) {
  const char* bytes = pointer_at<const char>(piece);
  return bytes[0] == 0 && std::memcmp(bytes, bytes + 1, length - 1) == 0;
}

/// Calls `visit(piece, length)` for the part of the range in each page.
template <class Visit>
void for_each_piece(address begin, std::size_t size, Visit visit) {
  for (address at = begin, next = 0; at < begin + size; at = next) {
    next = smaller(round_up(at + 1, least_page), begin + size);
    visit(at, next - at);
  }
}

inline void clear_sparsely(address begin, std::size_t size) {
  for_each_piece(begin, size, [](address piece, std::size_t length) {
    if (!is_zero(piece, length)) std::memset(pointer_at<void>(piece), 0, length);
  });
}

/// Sets `planned.home` if the array gets zones. Returns what is wrong with them, if anything is.
inline zone_obstacle try_zones(thread_record& mine, plan& planned) {
  process_state& state = *mine.process;
  const page_kind kind = page_kind_for(state, planned.size);
  if (kind == page_kind::special) return zone_obstacle::placement;
  const bool is_hurried = is_churning(mine, planned.stack());
  if (!is_hurried && take_faults(state) != placement::first) return zone_obstacle::signal;
  span* home = reuse_spare(mine, planned.size, planned.alignment, planned.stack(), is_hurried);
  if (home != nullptr && planned.zeroed) clear_sparsely(home->first(), planned.size);
  if (home == nullptr) {
    if (is_hurried) return zone_obstacle::churn;
    make_way_for_array(mine, planned.size);
    if (load(state.zones.blocks) >= most_blocks(state.zones)) return zone_obstacle::mappings;
    home =
        map_array(state, backing::zones, planned.size, planned.alignment, planned.alignment, kind);
    if (home == nullptr) return zone_obstacle::mappings;
  }
  planned.home = home;
  return home->first() - home->open_begin >= page_size() ? zone_obstacle::churn
         : has_wide_zones(*home)                         ? zone_obstacle::none
                                                         : zone_obstacle::address_space;
}

/// A quarter of the canaries of a block that is alone on the heap. An allocator writes its own
/// links into the first 32 bytes of what it gets back.
inline std::size_t heap_lead(std::size_t size) {
  return smaller(larger(round_up(size / 64, 16), 48), 1024);
}

inline std::size_t heap_tail(std::size_t size, std::size_t alignment) {
  return room_for(size, alignment) + least_alignment - alignment - size + 3 * heap_lead(size);
}

/// The allocator is trusted with no alignment, not even 16 bytes.
inline std::size_t heap_size(const process_state& state, std::size_t size, std::size_t alignment) {
  return larger(state.spans.granule(),
                heap_lead(size) + alignment + size + heap_tail(size, alignment));
}

inline void set_block_on_heap(span& it, address user, std::size_t size) {
  it.minus_first = 0 - user;
  it.size = size;
  it.lead = smaller(heap_lead(size), (user - it.begin) & ~std::size_t{15});
  it.tail = heap_tail(size, it.alignment);
}

[[gnu::noinline]] inline span* place_on_heap(process_state& state, const plan& planned) {
  const std::size_t size = heap_size(state, planned.size + planned.headroom, planned.alignment);
  span made = span_for_one(backing::heap);
  made.begin = take_memory(state, size, planned.zeroed);
  if (made.begin == 0) return nullptr;
  made.end = made.begin + size;
  made.alignment = planned.alignment;
  set_block_on_heap(made, round_up(made.begin + heap_lead(planned.size), planned.alignment),
                    planned.size);
  span* added = add_span(state, made);
  if (added == nullptr) return_memory(state, made.begin, made.end);
  return added;
}

/// For a block that is too large for a slot. A hook that allocates gets no mapping of ours.
inline void place_array(thread_record& mine, plan& planned, bool may_map) {
  process_state& state = *mine.process;
  const zone_obstacle obstacle = state.signals == nullptr ? zone_obstacle::none
                                 : may_map                ? try_zones(mine, planned)
                                                          : zone_obstacle::mappings;
  if (planned.home == nullptr) planned.home = place_on_heap(state, planned);
  if (planned.home != nullptr && state.signals != nullptr)
    __atomic_fetch_add(&state.zones.arrays[static_cast<int>(obstacle)], 1, __ATOMIC_RELAXED);
}

HOOKCHECK_DETAIL_GUARD_END
