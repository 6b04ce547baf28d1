// Making any block that the fast path does not.
#pragma once

#include "../thread_records.hpp"
#include "../watch/choice.hpp"
#include "../watch/watchpoints.hpp"
#include "fast_path.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

struct request {
  std::size_t size;
  std::size_t alignment;  ///< a power of two
  heap_api from;
  bool zeroed = false;
};

/// A block that has no memory yet.
struct plan {
  block it;
  watch_match match;
};

[[gnu::always_inline]] inline plan plan_block(thread_record& mine, const request& wanted,
                                              address site) {
  process_state& state = *mine.process;
  block it{};
  it.size = wanted.size;
  it.alignment = larger(wanted.alignment, least_alignment);
  it.site = site;
  it.from = wanted.from;
  it.form = layout::wide;
  it.history.ordinal = next_ordinal(mine, site, wanted.size);
  const bool is_in_scope = load(state.open_scopes) != 0;
  if (is_in_scope) it.history.scope = load(state.last_scope) & 0x3fff;
  const watch_match match = match_of(state.watch, it);
  if (match != watch_match::none) store(state.watch.has_matched, true);
  if (it.size >= small_limit || state.level == depth::thorough || match != watch_match::none ||
      is_in_scope || state.keeps_going)
    it.history.stack = stack_at(mine, site) & 0xfffff;
  return {it, match};
}

/// Guards the block at its place, and hands it to the program.
inline void* begin_life(thread_record& mine, plan& planned, shadow_byte* shadow) {
  process_state& state = *mine.process;
  block& it = planned.it;
  raise_to(state.largest_size, it.size);
  {
    const private_access access;
    write_guards(it);
  }
  if (it.form == layout::wide_after_guard)
    protect_pages(it.user - page_size(), page_size(), PROT_READ);
  store(*shadow, shadow_for(it.user, block_state::live, false));
  count_allocation(mine, it.size);
  if (it.store == backing::pages && planned.match != watch_match::none &&
      state.watch.id.target < watch_target::front)
    set_watchpoint(mine, it, planned.match);
  return pointer_at<void>(it.user);
}

/// Null if memory is exhausted.
inline shadow_byte* place_and_register(process_state& state, plan& planned, bool zeroed,
                                       bool may_map) {
  block& it = planned.it;
  const bool is_after_guard =
      planned.match != watch_match::none && state.watch.id.target == watch_target::front;
  it.form = layout::wide;
  if (may_map && (state.uses_pages || planned.match != watch_match::none) &&
      gets_pages(state, it, planned.match) && place_on_pages(state, it, is_after_guard)) {
    it.capacity = 0;
  } else if (!place(state, it, zeroed)) {
    return nullptr;
  }
  shadow_byte* shadow = state.shadow.find_or_add(it.user);
  if (shadow == nullptr) give_back(state, it);
  return shadow;
}

/// Null, with `errno` set, on failure.
[[gnu::noinline]] inline void* make_block(thread_record& mine, plan& planned, bool zeroed) {
  process_state& state = *mine.process;
  const int errno_before = errno;
  const reentrancy_guard call{mine};
  const bool may_map = !call.is_nested();
  if (planned.it.size > least_page && may_map && state.level == depth::on &&
      !state.under_memcheck && load(mine.large.weight) > limit_of(state).weight)
    evict_large(mine, mine.large, limit_of(state), 0);
  shadow_byte* shadow = place_and_register(state, planned, zeroed, may_map);
  if (shadow == nullptr) {
    empty_quarantines(state, true);
    planned.it.capacity = 0;
    shadow = place_and_register(state, planned, zeroed, may_map);
    if (shadow == nullptr) return fail_with(ENOMEM);
  }
  void* memory = begin_life(mine, planned, shadow);
  tell_allocated(planned.it, zeroed);
  errno = errno_before;
  return memory;
}

/// Null if memory is exhausted.
inline thread_record* record_at_any_price(process_state& state, thread_slot& slot) {
  if (thread_record* mine = record_of(state, slot)) return mine;
  empty_quarantines(state, true);
  return record_of(state, slot);
}

/// Any block, at any depth but `off`. Null, with `errno` set, on failure.
[[gnu::noinline]] inline void* allocate_slow_path(process_state& state, thread_slot& slot,
                                                  const request& wanted, address site) {
  if (wanted.size > greatest_size || wanted.alignment > greatest_alignment)
    return fail_with(ENOMEM);
  const bool is_first_call = slot.record == nullptr;
  thread_record* mine = record_at_any_price(state, slot);
  if (mine == nullptr) return fail_with(ENOMEM);
  if (is_first_call && wanted.alignment <= least_alignment) {
    if (void* memory = allocate_fast_path(slot.fast, wanted.size, wanted.from, site))
      return wanted.zeroed ? std::memset(memory, 0, wanted.size) : memory;
  }
  plan planned = plan_block(*mine, wanted, site);
  return make_block(*mine, planned, wanted.zeroed);
}

HOOKCHECK_DETAIL_GUARD_END
