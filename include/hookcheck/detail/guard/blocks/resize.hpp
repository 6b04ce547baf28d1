// Changing the size of a block. It moves while that is cheap, so that a stale pointer meets the
// quarantine. Time stays linear in the work, and untouched pages stay untouched.
#pragma once

#include "allocate.hpp"
#include "release.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Leaves out each piece that is zero on both sides. Reading a page does not make it resident.
inline void copy_sparsely(address to, address from, std::size_t size) {
  const auto is_zero = [](address piece, std::size_t length) {
    const char* bytes = pointer_at<const char>(piece);
    return bytes[0] == 0 && std::memcmp(bytes, bytes + 1, length - 1) == 0;
  };
  for (std::size_t at = 0, length = 0; at < size; at += length) {
    length = smaller(round_up(to + at + 1, least_page) - (to + at), size - at);
    if (!is_zero(from + at, length) || !is_zero(to + at, length))
      std::memcpy(pointer_at<void>(to + at), pointer_at<void>(from + at), length);
  }
}

/// The next of four even steps between two powers of two.
inline std::uint32_t capacity_for(std::size_t size) {
  return static_cast<std::uint32_t>(
      round_up(size + 1, (std::size_t{1} << (63 - __builtin_clzl(size | 4))) / 4));
}

/// The underlying `realloc` needs neither a copy nor room for two. False if the block stays.
inline bool reallocate_on_heap(const process_state& state, block& it, std::size_t size) {
  const std::size_t offset = it.user - it.base;
  const std::size_t room = larger(offset, wide_header_size + it.alignment - 1);
  const address base =
      address_of(state.realloc(pointer_at<void>(it.base), room + size + canary_size));
  if (base == 0) return false;
  it.base = base;
  it.user = base + offset;
  it.capacity = 0;
  if (it.user % it.alignment == 0) return true;
  it.user = round_up(base + wide_header_size, it.alignment);
  std::memmove(pointer_at<void>(it.user), pointer_at<void>(base + offset), smaller(it.size, size));
  return true;
}

/// The block has moved, and there is no way back.
[[gnu::noinline, gnu::cold]] inline shadow_byte* insist_on_shadow(process_state& state,
                                                                  address user) {
  empty_quarantines(state, true);
  spend_reserve(state);
  for (unsigned attempt = 0; attempt < 10000; ++attempt) {
    if (shadow_byte* shadow = state.shadow.find_or_add(user)) return shadow;
    wait_a_little(attempt);
  }
  message{}.add("hookcheck: there is no memory left for the guard's shadow map\n").print();
  std::abort();
}

/// Null if the block stays as it was.
inline void* resize_in_backing(thread_record& mine, block it, plan& planned, bool has_room) {
  process_state& state = *mine.process;
  const errno_keeper keeper;
  const reentrancy_guard call{mine};
  const std::size_t size = planned.it.size;
  const address old_user = it.user;
  const block before = it;
  if (state.watch.armed != 0) clear_watchpoint(state, old_user);
  {
    const lock_guard against_verify{state, mine.lock};
    state.shadow.change(old_user, block_state::released);
  }
  if (!has_room &&
      !(it.store == backing::pages ? remap_pages(it, size) : reallocate_on_heap(state, it, size))) {
    state.shadow.change(old_user, block_state::live);
    return nullptr;
  }
  count_release(mine, before.size);
  store(mine.slow_releases, mine.slow_releases + 1);
  planned.it.user = it.user;
  planned.it.base = it.base;
  planned.it.store = it.store;
  planned.it.capacity = it.capacity;
  if (it.store == backing::pages) {
    count_pages(state, before, -1);
    count_pages(state, planned.it, 1);
  }
  shadow_byte* shadow = state.shadow.find_or_add(it.user);
  return begin_life(mine, planned, shadow != nullptr ? shadow : insist_on_shadow(state, it.user));
}

/// A large step pays for its copy. Of many small ones, the first gives a block on the heap room for
/// those that follow; one before a guard page moves a few times, and then its guard page does.
inline void* resize_block(thread_record& mine, thread_slot& slot, const block& it, plan& planned,
                          pointer_check verdict) {
  process_state& state = *mine.process;
  const std::size_t size = planned.it.size;
  const std::size_t kept = smaller(size, it.size);
  const bool is_small_step = kept > least_page && larger(size, it.size) - kept < kept / 4;
  if (is_small_step) planned.it.history.small_steps = smaller(it.history.small_steps + 1U, 63) & 63;
  const bool has_plain_memory = !state.under_memcheck && !tells_asan;
  const bool may_stay = has_plain_memory && verdict == pointer_check::sound &&
                        it.form == layout::wide && planned.match < watch_match::size;
  const bool has_room = is_small_step && size <= it.capacity && size > it.capacity / 2;
  const std::size_t most_copied = std::size_t{state.level == depth::thorough ? 32U : 8U} << 20;
  const bool is_costly =
      kept > most_copied || (it.store == backing::pages && planned.it.history.small_steps > 16);
  if (may_stay && (has_room || is_costly)) {
    if (void* memory = resize_in_backing(mine, it, planned, has_room)) return memory;
    empty_quarantines(state, true);
    if (void* memory = resize_in_backing(mine, it, planned, false)) return memory;
  }
  if (is_small_step && has_plain_memory && size <= 2 * most_copied)
    planned.it.capacity = capacity_for(size);
  void* moved = make_block(mine, planned, false);
  if (moved == nullptr) return may_stay ? resize_in_backing(mine, it, planned, false) : nullptr;
  if (kept >= 16 * least_page && has_plain_memory) {
    copy_sparsely(address_of(moved), it.user, kept);
  } else {
    std::memcpy(moved, pointer_at<void>(it.user), kept);
  }
  const errno_keeper keeper;
  if (verdict != pointer_check::sound ||
      !release_fast_path(slot.fast, it.user, {it.from}, planned.it.site))
    retire(state, slot, it, verdict, planned.it.site, planned.it.history.stack);
  return moved;
}

/// Null, with `errno` set, on failure; the old block then stays. `foreign_realloc` takes a block of
/// the underlying allocator, and is not called for the wrappers.
[[gnu::noinline]] inline void* resize(process_state& state, thread_slot& slot, void* old,
                                      std::size_t size, heap_api from, address site,
                                      void* (*foreign_realloc)(void*, std::size_t)) {
  block it{};
  const pointer_check verdict =
      check_release(state, address_of(old), {from}, checkpoint::resize, site, it);
  if (verdict == pointer_check::foreign && foreign_realloc != nullptr)
    return foreign_realloc(old, size);
  if (it.alignment == 0) return fail_with(EINVAL);
  thread_record* mine = size > greatest_size ? nullptr : record_at_any_price(state, slot);
  if (mine == nullptr) return fail_with(ENOMEM);
  plan planned = plan_block(*mine, {size, it.alignment, from}, site);
  void* memory = resize_block(*mine, slot, it, planned, verdict);
  return memory != nullptr ? memory : fail_with(ENOMEM);
}

HOOKCHECK_DETAIL_GUARD_END
