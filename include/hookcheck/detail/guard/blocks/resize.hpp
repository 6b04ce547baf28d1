// Changing the size of a block. It moves, so that a stale pointer meets the quarantine.
#pragma once

#include "allocate.hpp"
#include "release.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// A block that grows in small steps would take quadratic time to copy, so from its second step on
/// it grows into the room that its first move gave it.
inline void grow_in_place(thread_record& mine, block it, std::size_t size, address site) {
  process_state& state = *mine.process;
  shadow_byte* shadow = state.shadow.find(it.user);
  count_release(mine, it.size);
  count_allocation(mine, size);
  const lock_guard against_verify{state, mine.lock};
  set_state(shadow, it.user,
            block_state::live_reported);  // the child of a `fork` may see it half done
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  it.size = size;
  it.site = site;
  write_guards(it);
  set_state(shadow, it.user, block_state::live);
}

/// Null, with `errno` set, on failure; the old block then stays. `foreign_realloc` takes a block of
/// the underlying allocator, and is not called for the wrappers.
[[gnu::noinline]] inline void* resize(process_state& state, thread_slot& slot, void* old,
                                      std::size_t size, origin from, address site,
                                      void* (*foreign_realloc)(void*, std::size_t)) {
  block it{};
  const pointer_check verdict =
      check_release(state, address_of(old), {from}, occasion::resize, site, it);
  if (verdict == pointer_check::foreign && foreign_realloc != nullptr)
    return foreign_realloc(old, size);
  if (it.alignment == 0) return fail_with(EINVAL);

  const bool grows_slowly = slot.fast != nullptr && verdict == pointer_check::sound &&
                            it.from == from && size > small_size && size >= it.size &&
                            size - it.size < it.size / 4;
  if (grows_slowly && it.has_capacity && size <= capacity_for(it.size)) {
    grow_in_place(*slot.fast, it, size, site);
    return old;
  }
  void* moved =
      it.alignment == least_alignment ? allocate_fast_path(slot.fast, size, from, site) : nullptr;
  if (moved == nullptr)
    moved = allocate_slow_path(state, slot, {size, it.alignment, from, false, grows_slowly}, site);
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, old, smaller(size, it.size));
  const errno_keeper keeper;
  if (!release_fast_path(slot.fast, it.user, {from}, site)) retire(state, slot, it, verdict, site);
  return moved;
}

HOOKCHECK_DETAIL_GUARD_END
