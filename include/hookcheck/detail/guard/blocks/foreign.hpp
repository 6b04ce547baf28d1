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

/// Whether the underlying allocator could have handed out `where`, as it does to a plugin opened
/// with `RTLD_DEEPBIND` or through an interface of its own. The pointer is read only once it is
/// safe.
[[gnu::noinline, gnu::cold]] inline bool could_be_foreign(const process_state& state,
                                                          address where) {
  if (where % 8 != 0 || !can_read_byte(where) || is_on_stack(where)) return false;
  // A tracer serves the calls of its own start from an array.
  const auto holds_it = [=](const dl_phdr_info& /*info*/, const elf_image& image) {
    return segment_at(image, where) != nullptr &&
           (!defines(image, "calloc") || defines(image, "gnu_get_libc_version") ||
            note_target(image, note_type::guard) != 0);
  };
  static bool is_list_stuck = false;  // a thread is parked in `dl_iterate_phdr`
  if (!load(is_list_stuck)) {
    const object_list_lock lock;
    if (lock.timed_out()) store(is_list_stuck, true);
    if (!lock.timed_out() && any_loaded_object(holds_it)) return false;
  }
  const private_access access;
  const bool has_prefix = can_read_byte(where - 8);
  // Each of glibc's blocks follows its size.
  if (state.over_glibc && (where % 16 != 0 || !has_prefix || peek(where - 8) < 32)) return false;
  // A block that was once guarded looks so until someone is given the memory and writes to it. Only
  // glibc always does, so over other allocators that proves nothing once foreign blocks are about.
  static bool has_met_foreign = false;
  const bool looks_freed =
      state.shadow.state_of(where) == block_state::released && has_prefix &&
      peek(where - 8) == canary_for(where) &&
      (state.over_glibc || (!load(has_met_foreign) && peek_byte(where) == byte_of(poison, 0)));
  if (!looks_freed) store(has_met_foreign, true);
  return !looks_freed;
}

/// The guarded block whose memory holds `where`, or one whose `user` is 0. The world must be
/// stopped.
[[gnu::noinline, gnu::cold]] inline large_entry block_around(const process_state& state,
                                                             address where) {
  const address user = state.shadow.previous_block(where + header_size, reach_of(state));
  if (user == 0) return {};
  const large_entry entry = find_block(state, user);
  const bool is_within =
      entry.it.alignment != 0 && where < user + entry.it.size + tail_of(entry.it);
  return is_within ? entry : large_entry{};
}

/// Returns true for a block of the underlying allocator, and reports anything else.
[[gnu::noinline, gnu::cold]] inline bool check_foreign_pointer(process_state& state, address where,
                                                               claim claimed, occasion when,
                                                               address site) {
  const errno_keeper keeper;
  evidence found;
  bool is_known = false;
  {
    const stop_the_world pause{state};
    const private_access access;
    const block_state now = state.shadow.state_of(where);
    const bool is_quarantined = now != block_state::unknown && now != block_state::released;
    const large_entry entry =
        is_quarantined ? find_block(state, where) : block_around(state, where);
    is_known = entry.it.user != 0;
    const bool has_details = is_known && now != block_state::released;
    found = evidence_of(
        now == block_state::unknown ? violation_kind::invalid_free : violation_kind::double_free,
        has_details ? entry.it : unknown_block(where), where);
    if (has_details) found.freed_at = entry.freed_at;
  }
  if (!is_known && claimed.from != origin::wrapper && could_be_foreign(state, where)) return true;
  found.claimed = claimed;
  found.when = when;
  found.found_at = site;
  report(state, found);
  return false;
}

HOOKCHECK_DETAIL_GUARD_END
