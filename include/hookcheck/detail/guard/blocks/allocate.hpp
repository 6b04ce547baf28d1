// Making a guarded block.
#pragma once

#include "../quarantine/quarantine.hpp"
#include "../thread_records.hpp"
#include "counts.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline shadow_byte* place_and_register(process_state& state, block& it, bool zeroed, bool may_map) {
  if (!place(state, it, zeroed, may_map)) return nullptr;
  shadow_byte* shadow = state.shadow.find_or_add(it.user);
  if (shadow == nullptr) give_back(state, it);
  return shadow;
}

struct request {
  std::size_t size;
  std::size_t alignment;  ///< a power of two
  origin from;
  bool zeroed = false;
  bool has_capacity = false;
};

/// Any block, at any depth but `off`. Null, with `errno` set, on failure.
[[gnu::noinline]] inline void* allocate_slow_path(process_state& state, thread_slot& slot,
                                                  const request& wanted, address site) {
  if (wanted.size > greatest_size || wanted.alignment > greatest_alignment)
    return fail_with(ENOMEM);
  const int errno_before = errno;
  thread_record* mine = record_of(state, slot);
  if (mine == nullptr) {
    empty_quarantines(state);
    mine = record_of(state, slot);
    if (mine == nullptr) return fail_with(ENOMEM);
  }
  const reentrancy_guard call{*mine};
  const bool may_map = !call.is_nested();
  if (wanted.size > small_size && may_map && state.level == depth::on && !state.under_memcheck) {
    evict_large(*mine, limit_of(state), 0);
  }

  block it{0,    0,           wanted.size,   larger(wanted.alignment, least_alignment),
           site, wanted.from, backing::heap, wanted.has_capacity};
  shadow_byte* shadow = place_and_register(state, it, wanted.zeroed, may_map);
  if (shadow == nullptr) {
    empty_quarantines(state);
    it.has_capacity = false;
    shadow = place_and_register(state, it, wanted.zeroed, may_map);
    if (shadow == nullptr) return fail_with(ENOMEM);
  }
  raise_to(state.largest_size, it.has_capacity ? capacity_for(it.size) : it.size);
  {
    const private_access access;
    write_guards(it);
  }
  tell_allocated(it, wanted.zeroed);
  set_state(shadow, it.user, block_state::live);
  count_allocation(*mine, it.size);
  errno = errno_before;
  return pointer_at<void>(it.user);
}

/// The fast path, for a small block with the least alignment. Null means: take the slow path.
[[gnu::always_inline]] inline void* allocate_fast_path(thread_record* mine, std::size_t size,
                                                       origin from, address site) {
  if (__builtin_expect(mine == nullptr || size > small_size, 0)) return nullptr;
  const process_state& state = *mine->process;
  void* base = state.underlying.malloc(header_size + size + canary_size);
  const address user = address_of(base) + header_size;
  shadow_byte* shadow = state.shadow.find(user);
  if (__builtin_expect(base == nullptr || shadow == nullptr, 0)) {
    state.underlying.free(base);
    return nullptr;
  }
  write_header(user, site, pack_header(size, from), header_size);
  poke(user + size, canary_for(user));
  set_state(shadow, user, block_state::live);
  count_allocation(*mine, size);
  return pointer_at<void>(user);
}

HOOKCHECK_DETAIL_GUARD_END
