// Changing the size of a block. It moves while that is cheap, so that a stale pointer meets the
// quarantine. Time stays linear in the work, and untouched pages stay untouched.
#pragma once

#include "release.hpp"
#include "remap.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Leaves out each piece that is zero on both sides.
inline void copy_sparsely(address to, address from, std::size_t size) {
  for_each_piece(to, size, [=](address piece, std::size_t length) {
    const address source = from + (piece - to);
    if (!is_zero(source, length) || !is_zero(piece, length))
      std::memcpy(pointer_at<void>(piece), pointer_at<void>(source), length);
  });
}

inline bool fits_its_slot(const block& it, std::size_t size) {
  const std::size_t capacity = shape_of(it.home->size_class).capacity;
  return size < least_array && size > capacity / 2 && room_for(size, it.alignment) <= capacity;
}

/// Null if the block stays as it was. Its pages `may_move`, but are not copied by us.
inline void* resize_in_place(thread_record& mine, const block& it, plan& planned, bool may_move) {
  process_state& state = *mine.process;
  if (it.store == backing::slab && !fits_its_slot(it, planned.size)) return nullptr;
  const errno_keeper keeper;
  const reentrancy_guard call{mine};
  {
    const lock_guard against_verify{state, mine.lock};
    change_state(it, block_state::released);
  }
  if (it.store != backing::slab && !(has_zones(it.store) ? resize_between_zones : resize_on_heap)(
                                       state, *it.home, planned.size, may_move)) {
    change_state(it, block_state::live);
    return nullptr;
  }
  if (it.store == backing::closed_zones && state.watch.armed != 0) clear_watchpoint(state, it.user);
  count_release(mine, it.size);
  count_closed(state, it, -1);
  planned.home = it.home;
  planned.slot = it.slot();
  const address user = begin_life(mine, planned).user;
  // What was canary is now the block's.
  if (planned.size > it.size) fill(user + it.size, smaller(it.tail, planned.size - it.size), 0);
  return pointer_at<void>(user);
}

/// Whether the block has moved for a small step before, and so has been given room for more. One
/// between closed zones moves a few times, and then its zone does.
inline bool is_growing(const block& it) {
  if (it.store == backing::slab) return has_headroom(it);
  return it.home->small_steps > (it.store == backing::closed_zones ? 16 : 0);
}

/// A large step pays for its copy. Of many small ones, the first gives the block room for those
/// that follow.
inline void* resize_block(thread_record& mine, thread_slot& slot, const block& it, plan& planned,
                          pointer_check verdict, address site) {
  process_state& state = *mine.process;
  const std::size_t size = planned.size;
  const std::size_t kept = smaller(size, it.size);
  const bool is_small_step = kept > least_page && larger(size, it.size) - kept < kept / 4;
  const bool has_plain_memory = !state.under_memcheck && !tells_asan;
  const bool may_stay =
      has_plain_memory && verdict == pointer_check::sound && planned.match < watch_match::size;
  const std::size_t most_copied = std::size_t{state.level == depth::thorough ? 32U : 8U} << 20;
  const bool is_costly = kept > most_copied;
  if (may_stay && (is_costly || (is_small_step && is_growing(it)))) {
    if (void* memory = resize_in_place(mine, it, planned, is_costly || has_zones(it.store)))
      return memory;
    if (is_costly) give_back_all(state, true);
    if (void* memory = is_costly ? resize_in_place(mine, it, planned, true) : nullptr)
      return memory;
  }
  if (is_small_step && has_plain_memory && !is_costly) planned.headroom = size / 4;
  void* moved = make_block(mine, planned);
  if (moved == nullptr) return may_stay ? resize_in_place(mine, it, planned, true) : nullptr;
  if (is_small_step && planned.home->store != backing::slab)
    planned.home->small_steps = smaller(it.home->small_steps + 1U, 63) & 63;
  if (kept >= least_array && has_plain_memory) {
    copy_sparsely(address_of(moved), it.user, kept);
  } else {
    std::memcpy(moved, pointer_at<void>(it.user), kept);
  }
  const errno_keeper keeper;
  if (verdict != pointer_check::sound || !release_fast_path(slot.fast, it.user, {it.api()}, site))
    retire(state, slot, it, verdict, site, planned.stack());
  return moved;
}

/// Null, with `errno` set, on failure; the old block then stays.
[[gnu::noinline]] inline void* resize_slow_path(process_state& state, thread_slot& slot, void* old,
                                                std::size_t size, heap_api from, address site) {
  if (slot.fast != nullptr && size - 1 < load(slot.fast->fast_limit)) {
    prepare_fast_path(*slot.fast, size, site);
    if (void* moved = resize_fast_path(slot.fast, address_of(old), size, from, site)) return moved;
  }
  block it{};
  const pointer_check verdict =
      check_release(state, address_of(old), {from}, checkpoint::resize, site, it);
  if (verdict == pointer_check::foreign) return state.underlying.realloc(old, size);
  if (verdict == pointer_check::refused) return fail_with(EINVAL);
  thread_record* mine = record_at_any_price(state, slot);
  if (mine == nullptr || size > greatest_size) return refuse(state, mine, size, site);
  plan planned = plan_block(*mine, {size, it.alignment, from}, site);
  // It is still the same block to a scope.
  planned.seen = scope_field.set(planned.seen, scope_field.in(it.seen));
  void* memory = resize_block(*mine, slot, it, planned, verdict, site);
  return memory == nullptr ? refuse(state, mine, size, site)
                           : hand_out(*mine, memory, planned, it.size, site);
}

HOOKCHECK_DETAIL_GUARD_END
