// Pointers that are not live guarded blocks: a fault, or a block of the underlying allocator.
#pragma once

#include "../locks.hpp"
#include "../report/report.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Whether `where` is in a frame of this thread.
[[gnu::noinline, gnu::cold]] inline bool is_on_stack(address where) {
  constexpr std::size_t deepest = std::size_t{64} << 20;
  const address frame = address_of(__builtin_frame_address(0));
  const address top = top_of_stack();
  if (where < frame || where >= top || top - frame > deepest) return false;
  // A coroutine's stack may lie in the heap, but then a gap or a guard page comes before `top`.
  for (address page = where; page < top; page += page_size()) {
    if (!can_read_byte(page)) return false;
  }
  return can_read_byte(top - 1);
}

/// Whether a block whose memory has gone back to the allocator still looks so, and has not been
/// handed to someone else. The canary before it stays until that memory is written to, and only
/// glibc always writes there. For other allocators a slot has one more at its start.
inline bool looks_released(const process_state& state, address where, bool is_remembered) {
  return can_read_byte(where - 8) && peek(where - 8) == canary_of(where) &&
         (state.over_glibc || is_remembered ||
          (can_read_byte(where) && peek(where) == canary_of(where)));
}

/// One of the last blocks that were alone, or an unknown one. The world must be stopped.
inline block forgotten_block(const process_state& state, address user) {
  for (std::size_t age = 1; age <= smaller(state.pool.forgotten, 64); ++age) {
    block it = state.pool.last_forgotten[(state.pool.forgotten - age) % 64];
    it.user = ~it.user;
    if (it.user == user) return it;
  }
  return unknown_block(user);
}

/// Whether the underlying allocator could have handed out `where`, as it does to a plugin opened
/// with `RTLD_DEEPBIND` or through an interface of its own. The pointer is read only once it is
/// safe.
[[gnu::noinline, gnu::cold]] inline bool could_be_foreign(const process_state& state,
                                                          address where) {
  if (where % 8 != 0 || !can_read_byte(where) || is_on_stack(where)) return false;
  // A tracer serves the calls of its own start from an array.
  const auto is_in_static_data = [=] {
    const loaded_object holder = object_holding(where);
    return holder.exists() && (!defines(holder.image, "calloc") || is_libc(holder.image) ||
                               carries_guard(holder.image));
  };
  static bool is_list_stuck = false;  // a thread is parked in `dl_iterate_phdr`
  if (!load(is_list_stuck)) {
    const object_list_lock lock;
    if (lock.timed_out()) store(is_list_stuck, true);
    if (!lock.timed_out() && is_in_static_data()) return false;
  }
  if (!state.over_glibc) return true;
  // Each of glibc's blocks follows its size.
  const word size = where % 16 == 0 && can_read_byte(where - 8) ? peek(where - 8) : 0;
  return size >= 32 && size >> 44 == 0 && (size & 8) == 0;
}

/// Returns true for a block of the underlying allocator, and reports anything else.
[[gnu::noinline, gnu::cold]] inline bool check_foreign_pointer(process_state& state, address where,
                                                               release_call claimed,
                                                               checkpoint when, address site) {
  const errno_keeper keeper;
  evidence found;
  bool is_ours = false;
  {
    const stop_the_world pause{state};
    block it = block_near(state, where);
    is_ours = it.user != 0;
    if (!is_ours) it = forgotten_block(state, where);
    const bool is_at_start = it.user == where && it.state() != block_state::unused;
    if (!is_at_start && (it.state() == block_state::unused || it.state() == block_state::released))
      it = unknown_block(where);
    found = evidence_of_freed(
        state, is_at_start ? violation_kind::double_free : violation_kind::invalid_free, it, where);
  }
  if (!is_ours) {
    static bool has_met_foreign = false;
    const private_access access;
    const bool looks_freed = !state.under_memcheck &&
                             (state.over_glibc || !load(has_met_foreign)) &&
                             looks_released(state, where, found.it.alignment != 0);
    if (looks_freed) found.kind = violation_kind::double_free;
    if (!looks_freed && claimed.from != heap_api::wrapper && could_be_foreign(state, where)) {
      store(has_met_foreign, true);
      return true;
    }
  }
  found.claimed = claimed;
  found.when = when;
  found.found_at = site;
  report(state, found);
  return false;
}

HOOKCHECK_DETAIL_GUARD_END
