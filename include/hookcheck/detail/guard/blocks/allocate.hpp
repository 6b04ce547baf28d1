// Making any block that the fast path does not.
#pragma once

#include "../thread_records.hpp"
#include "../usage/lists.hpp"
#include "../watch/choice.hpp"
#include "../watch/watchpoints.hpp"
#include "fast_path.hpp"
#include "filling.hpp"
#include "plain.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

struct request {
  std::size_t size;
  std::size_t alignment;  ///< a power of two
  heap_api from;
  bool zeroed = false;
};

/// A smaller block has only its direct caller, unless more is asked for.
inline constexpr std::size_t least_with_stack = 1024;

[[gnu::always_inline]] inline plan plan_block(thread_record& mine, const request& wanted,
                                              address site) {
  process_state& state = *mine.process;
  plan planned{};
  planned.size = wanted.size;
  planned.alignment = larger(wanted.alignment, least_alignment);
  planned.zeroed = wanted.zeroed;
  const std::uint16_t ordinal = next_ordinal(mine, site, wanted.size);
  planned.match = match_of(state.watch, site, wanted.size, ordinal);
  if (planned.match != watch_match::none) store(state.watch.has_matched, true);
  const bool has_stack = wanted.size >= least_with_stack || state.level == depth::thorough ||
                         planned.match != watch_match::none || needs_all_stacks(state);
  planned.seen = api_field.of(wanted.from) | ordinal_field.of(ordinal) |
                 scope_field.of(load(state.scope_depth)) |
                 stack_field.of(has_stack ? stack_at(mine, site) : number_of_site(state, site));
  return planned;
}

/// Guards the block at its place, and hands it to the program.
inline block begin_life(thread_record& mine, const plan& planned) {
  process_state& state = *mine.process;
  const bool is_slot = planned.home->store == backing::slab;
  const record seen = planned.seen | state_field.of(block_state::live) |
                      alignment_field.of(is_slot ? __builtin_ctzl(planned.alignment) - 3 : 1) |
                      size_field.of(is_slot ? planned.size : 0);
  const block it = block_as_seen(*planned.home, planned.slot, seen);
  {
    const private_access access;
    write_canaries(it);
  }
  store(*it.cell, seen);
  count_allocation(mine, it.size);
  count_closed(state, it, 1);
  if (it.store == backing::closed_zones && planned.match != watch_match::none &&
      state.watch.id.target < watch_target::front)
    set_watchpoint(mine, it, planned.match);
  return it;
}

/// False if memory is exhausted.
template <class Use>
bool take_slots_or_add_slab(thread_record& mine, std::size_t size_class, std::size_t wanted,
                            bool may_map, Use use) {
  while (!take_slots(mine, size_class, wanted, use)) {
    if (may_map) make_way_for_slab(mine);
    if (!add_slab(mine, size_class)) return false;
  }
  return true;
}

/// Sets `planned.home`, unless memory is exhausted.
inline void place(thread_record& mine, plan& planned, bool may_map) {
  process_state& state = *mine.process;
  if (may_map && state.signals != nullptr &&
      (state.level == depth::thorough || planned.match != watch_match::none))
    try_closed_zones(state, planned);
  if (planned.home != nullptr) return;
  // Memcheck lays an access near two blocks at the door of either.
  const std::size_t room = room_for(planned.size, planned.alignment) + planned.headroom +
                           (state.under_memcheck ? 64 : 0);
  if (state.keeps_blocks_apart || planned.size >= least_array || room > least_array)
    return place_array(mine, planned, may_map);
  take_slots_or_add_slab(mine, class_of(room), 1, may_map, [&](span& slab, std::size_t slot) {
    planned.home = &slab;
    planned.slot = slot;
  });
}

/// Null, with `errno` set, on failure.
[[gnu::noinline]] inline void* make_block(thread_record& mine, plan& planned) {
  process_state& state = *mine.process;
  const int errno_before = errno;
  const reentrancy_guard call{mine};
  const bool may_map = !call.is_nested();
  if (planned.size > least_page && may_map && state.level == depth::on && !state.under_memcheck &&
      load(mine.large.weight) > limit_of(state).weight)
    evict_large(mine, mine.large, limit_of(state), 0, true);
  place(mine, planned, may_map);
  if (planned.home == nullptr) {
    give_back_all(state, true);
    planned.headroom = 0;
    place(mine, planned, may_map);
    if (planned.home == nullptr) return fail_with(ENOMEM);
  }
  const block it = begin_life(mine, planned);
  tell_allocated(it, planned.zeroed, state.under_memcheck);
  if (planned.zeroed && it.store == backing::slab)
    std::memset(pointer_at<void>(it.user), 0, it.size);
  errno = errno_before;
  return pointer_at<void>(it.user);
}

/// Gives the fast path what it has lacked for such a block: the site's number, and a slot.
[[gnu::noinline]] inline void prepare_fast_path(thread_record& mine, std::size_t size,
                                                address site) {
  number_of_site(*mine.process, site);
  const std::size_t size_class = small_class_of(size);
  if (mine.cache.counts[size_class] != 0) return;
  const errno_keeper keeper;
  const reentrancy_guard call{mine};
  // A thread that allocates little should not hold slots that others could use.
  constexpr std::size_t most = slot_cache::depth / 2;
  free_slot taken[most];
  std::size_t count = 0;
  take_slots_or_add_slab(
      mine, size_class, mine.made < 64 ? 2 : most, !call.is_nested(),
      [&](span& slab, std::size_t slot) {
        taken[count++] = {slab.first() + slot * slab.stride, slab.records() + slot};
      });
  // A hook may have filled the bin meanwhile. The lowest address is to be taken first.
  unsigned char& cached = mine.cache.counts[size_class];
  std::size_t filled = cached;
  while (count != 0 && filled + 1 < slot_cache::depth)
    mine.cache.bins[size_class][filled++] = taken[--count];
  store(cached, static_cast<unsigned char>(filled));
  if (count != 0) return_slots(*mine.process, {taken, count}, false);
}

/// Null if memory is exhausted.
inline thread_record* record_at_any_price(process_state& state, thread_slot& slot) {
  if (thread_record* mine = record_of(state, slot)) return mine;
  give_back_all(state, true);
  return record_of(state, slot);
}

/// Fails with `ENOMEM`. `mine` may be null.
[[gnu::noinline, gnu::cold]] inline void* refuse(process_state& state, thread_record* mine,
                                                 std::size_t size, address site) {
  note_failed_request(state, size, mine == nullptr ? 0 : stack_at(*mine, site));
  return fail_with(ENOMEM);
}

/// The last steps for a block that is new from the offset `kept` on.
inline void* hand_out(thread_record& mine, void* memory, const plan& planned, std::size_t kept,
                      address site) {
  process_state& state = *mine.process;
  if (state.fills && !planned.zeroed)
    fill_new_bytes(state, address_of(memory), kept, planned.size, planned.stack());
  if (state.lists_usage) list_usage_if_doubled(mine, site);
  return memory;
}

/// Any block, at any depth but `off`. Null, with `errno` set, on failure.
[[gnu::noinline]] inline void* allocate_slow_path(process_state& state, thread_slot& slot,
                                                  const request& wanted, address site) {
  thread_record* mine = record_at_any_price(state, slot);
  if (mine == nullptr || wanted.size > greatest_size || wanted.alignment > greatest_alignment)
    return refuse(state, mine, wanted.size, site);
  if (slot.fast != nullptr && wanted.alignment <= least_alignment &&
      wanted.size - 1 < load(mine->fast_limit)) {
    prepare_fast_path(*mine, wanted.size, site);
    if (void* memory = allocate_fast_path(mine, wanted.size, wanted.from, site))
      return wanted.zeroed ? std::memset(memory, 0, wanted.size) : memory;
  }
  plan planned = plan_block(*mine, wanted, site);
  void* memory = make_block(*mine, planned);
  return memory == nullptr ? refuse(state, mine, wanted.size, site)
                           : hand_out(*mine, memory, planned, 0, site);
}

HOOKCHECK_DETAIL_GUARD_END
