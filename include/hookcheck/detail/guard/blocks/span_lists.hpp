// The lists that spans are in, and the free slots of a slab. The list's lock must be held.
#pragma once

#include "../state.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline void link(span*& head, span& it, span_links span::*list) {
  it.*list = {head, nullptr};
  if (head != nullptr) (head->*list).previous = &it;
  head = &it;
}

inline void unlink(span*& head, span& it, span_links span::*list) {
  const span_links around = it.*list;
  (around.previous == nullptr ? head : (around.previous->*list).next) = around.next;
  if (around.next != nullptr) (around.next->*list).previous = around.previous;
}

/// For a slot that is free.
[[gnu::always_inline]] inline void take_slot(process_state& state, span& slab, std::size_t slot) {
  slab_arena& owner = state.arenas[slab.arena];
  slab.free_bits()[slot / 64] &= ~(word{1} << slot % 64);
  if (slab.free_slots == slab.slots) --owner.empty_slabs;
  if (--slab.free_slots == 0) unlink(owner.open[slab.size_class], slab, &span::in_arena);
}

/// Returns whether the slab is now empty.
[[gnu::always_inline]] inline bool put_slot(process_state& state, span& slab, std::size_t slot) {
  slab_arena& owner = state.arenas[slab.arena];
  slab.free_bits()[slot / 64] |= word{1} << slot % 64;
  if (slab.free_slots++ == 0) link(owner.open[slab.size_class], slab, &span::in_arena);
  if (slab.free_slots == slab.slots) ++owner.empty_slabs;
  return slab.free_slots == slab.slots;
}

HOOKCHECK_DETAIL_GUARD_END
