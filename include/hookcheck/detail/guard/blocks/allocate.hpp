// Making a guarded block.
#pragma once

#include <cstring>

#include "../quarantine/quarantine.hpp"
#include "../thread_records.hpp"
#include "backing.hpp"
#include "counts.hpp"
#include "plain.hpp"

HOOKCHECK_DETAIL_BEGIN
namespace guarded {

inline cell* place_and_register(process_state& state, block& it, bool zeroed, bool may_map) {
  if (!place(state, it, zeroed, may_map)) return nullptr;
  cell* mark = state.blocks.find_or_add(it.user);
  if (mark == nullptr) give_back(state, it);
  return mark;
}

struct request {
  std::size_t size;
  std::size_t alignment;  ///< a power of two
  origin from;
  bool zeroed = false;
  bool roomy = false;
};

/// Any block, at any depth but `off`. Null, with `errno` set, on failure.
[[gnu::noinline]] inline void* allocate_general(process_state& state, thread_slot& slot,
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
  const going_beneath call{*mine};
  const bool may_map = !call.is_nested();
  if (wanted.size > small_size && may_map && state.level == depth::on && !state.under_memcheck) {
    evict_general(*mine, limit_of(state), 0);
  }

  block it{0,    0,           wanted.size,   larger(wanted.alignment, least_alignment),
           site, wanted.from, backing::heap, wanted.roomy};
  cell* mark = place_and_register(state, it, wanted.zeroed, may_map);
  if (mark == nullptr) {
    empty_quarantines(state);
    it.roomy = false;
    mark = place_and_register(state, it, wanted.zeroed, may_map);
    if (mark == nullptr) return fail_with(ENOMEM);
  }
  raise_to(state.largest_size, it.roomy ? room_for(it.size) : it.size);
  {
    const private_access access;
    write_guards(it);
  }
  tell_allocated(it, wanted.zeroed);
  set_phase(mark, it.user, phase::live);
  count_allocation(*mine, it.size);
  errno = errno_before;
  return pointer_at<void>(it.user);
}

/// The short way, for a small block with the least alignment. Null means: take the general way.
[[gnu::always_inline]] inline void* allocate_small(thread_record* mine, std::size_t size,
                                                   origin from, address site) {
  if (__builtin_expect(mine == nullptr || size > small_size, 0)) return nullptr;
  const process_state& state = *mine->process;
  void* base = state.beneath.malloc(header_size + size + canary_size);
  const address user = address_of(base) + header_size;
  cell* mark = state.blocks.find(user);
  if (__builtin_expect(base == nullptr || mark == nullptr, 0)) {
    state.beneath.free(base);
    return nullptr;
  }
  write_header(user, site, shape_of(size, from), header_size);
  poke(user + size, canary_for(user));
  set_phase(mark, user, phase::live);
  count_allocation(*mine, size);
  return pointer_at<void>(user);
}

}  // namespace guarded
HOOKCHECK_DETAIL_END
