// The front end: what the wrappers, the operators and the malloc family call, at any depth.
#pragma once

#include "../blocks/resize.hpp"
#include "../interface.hpp"
#include "../startup.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

// Their arguments fit the registers, and they throw nothing, so that the fast path can jump to
// them.

[[gnu::noinline]] inline void* allocate_at_depth(thread_slot& slot, std::size_t size,
                                                 std::size_t alignment, heap_api from, bool zeroed,
                                                 address site) noexcept {
  if (!is_power_of_two(alignment)) return fail_with(EINVAL);
  process_state* state = shared_state();
  if (state == nullptr) return fail_with(ENOMEM);
  if (state->level != depth::off)
    return allocate_slow_path(*state, slot, {size, alignment, from, zeroed}, site);
  return plain_allocate(size, alignment, zeroed, &state->widest_alignment);
}

[[gnu::noinline]] inline void release_at_depth(thread_slot& slot, void* memory, heap_api from,
                                               std::size_t size, std::size_t alignment,
                                               address site) noexcept {
  if (memory == nullptr) return;
  process_state* state = shared_state();
  if (state == nullptr || state->level == depth::off) return std::free(memory);
  release_slow_path(*state, slot, address_of(memory), {from, size, alignment}, site);
}

[[gnu::always_inline]] inline void* allocate_for(thread_slot& slot, std::size_t size,
                                                 std::size_t alignment, heap_api from, bool zeroed,
                                                 address site) {
  if (alignment <= least_alignment && is_power_of_two(alignment)) {
    if (void* memory = allocate_fast_path(slot.fast, size, from, site))
      return zeroed ? std::memset(memory, 0, size) : memory;
  }
  return allocate_at_depth(slot, size, alignment, from, zeroed, site);
}

[[gnu::always_inline]] inline void release_for(thread_slot& slot, void* memory,
                                               release_call claimed, address site) {
  if (!release_fast_path(slot.fast, address_of(memory), claimed, site))
    release_at_depth(slot, memory, claimed.from, claimed.size, claimed.alignment, site);
}

[[gnu::noinline]] inline void* resize_at_depth(thread_slot& slot, void* old, std::size_t size,
                                               heap_api from, address site) noexcept {
  if (old == nullptr) return allocate_at_depth(slot, size, least_alignment, from, false, site);
  process_state* state = shared_state();
  if (state == nullptr) return fail_with(ENOMEM);
  if (state->level == depth::off) return plain_reallocate(old, size, &state->widest_alignment);
  return resize_slow_path(*state, slot, old, size, from, site);
}

[[gnu::always_inline]] inline void* resize_for(thread_slot& slot, void* old, std::size_t size,
                                               heap_api from, address site) {
  void* moved = resize_fast_path(slot.fast, address_of(old), size, from, site);
  return moved != nullptr ? moved : resize_at_depth(slot, old, size, from, site);
}

HOOKCHECK_DETAIL_GUARD_END
