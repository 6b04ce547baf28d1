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

/// Whether a block that was given back still looks so, and has not been handed to someone else. Its
/// canary stays until the memory is written to, and only glibc always does that.
inline bool looks_released(const process_state& state, address where, bool has_met_foreign) {
  const word prefix = peek(where - 8);
  if (!state.over_glibc)
    return could_be_canary(prefix) && !has_met_foreign && peek_byte(where) == byte_of(poison, 0);
  // The links of a free chunk overwrite a compact block's canary, with what can be no chunk's size.
  return prefix >> 44 != 0 || (prefix & 8) != 0 || !can_read_byte(where + (prefix & ~word{7}) - 17);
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
  const private_access access;
  const bool has_prefix = can_read_byte(where - 8);
  // Each of glibc's blocks follows its size.
  if (state.over_glibc && (where % 16 != 0 || !has_prefix || peek(where - 8) < 32)) return false;
  static bool has_met_foreign = false;
  const bool looks_freed = state.shadow.state_of(where) == block_state::released && has_prefix &&
                           looks_released(state, where, load(has_met_foreign));
  if (!looks_freed) store(has_met_foreign, true);
  return !looks_freed;
}

/// Returns true for a block of the underlying allocator, and reports anything else.
[[gnu::noinline, gnu::cold]] inline bool check_foreign_pointer(process_state& state, address where,
                                                               release_call claimed,
                                                               checkpoint when, address site) {
  const errno_keeper keeper;
  evidence found;
  bool is_known = false;
  {
    const stop_the_world pause{state};
    const private_access access;
    const block_state now = state.shadow.state_of(where);
    large_entry entry = is_held(now) ? find_block(state, where) : block_around(state, where);
    is_known = entry.it.user != 0;
    if (now == block_state::released) {
      // In the cache it still has its header.
      const bool is_readable = !state.under_memcheck && can_read_byte(where - canary_size) &&
                               can_read_byte(where - wide_header_size);
      entry = {is_readable ? valid_block(state, where) : unknown_block(where), 0, 0};
    }
    if (entry.it.user == 0) entry.it.user = where;
    found = evidence_of_freed(
        now == block_state::unknown ? violation_kind::invalid_free : violation_kind::double_free,
        entry, where);
  }
  if (!is_known && claimed.from != heap_api::wrapper && could_be_foreign(state, where)) return true;
  found.claimed = claimed;
  found.when = when;
  found.found_at = site;
  report(state, found);
  return false;
}

HOOKCHECK_DETAIL_GUARD_END
