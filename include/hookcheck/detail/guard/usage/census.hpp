// Adding up live blocks by the stacks that have made them. It needs no memory, since it also runs
// when an allocation has failed. The world must be stopped for all of it.
#pragma once

#include "../blocks/checks.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline void count_block(process_state& state, census& into, stack_id id, std::size_t size) {
  ++into.blocks;
  into.bytes += size;
  if (stored_stack* stack = state.stacks.find(id)) {
    ++stack->blocks;
    stack->bytes += size;
  }
}

/// Returns how many bytes the largest places have together.
inline std::size_t rank_places(process_state& state, census& into) {
  into.count = 0;
  state.stacks.for_each([&](const stored_stack& stack) {
    if (stack.blocks == 0) return;
    std::size_t at = into.count;
    for (; at != 0 && into.places[at - 1].bytes < stack.bytes; --at) {
      if (at < census::most) into.places[at] = into.places[at - 1];
    }
    if (at < census::most) into.places[at] = {stack.id, stack.blocks, stack.bytes};
    into.count = smaller(into.count + 1, census::most);
  });
  std::size_t bytes = 0;
  for (const place_total& each : range<place_total>{into.places, into.count}) bytes += each.bytes;
  return bytes;
}

/// Counts all stacks as one whose innermost `depth` calls are the same.
inline void merge_callers(process_state& state, std::size_t depth) {
  state.stacks.for_each([&](stored_stack& stack) {
    if (stack.blocks == 0 || stack.calls.size <= depth) return;
    const stored_stack* added = state.stacks.add({stack.calls.at, depth});
    if (added == nullptr) return;
    stored_stack& shorter = *state.stacks.find(added->id);
    shorter.blocks += stack.blocks;
    shorter.bytes += stack.bytes;
    stack.blocks = stack.bytes = 0;
  });
}

/// Call it after the last `count_block`. One line that is reached in many ways, as in a recursion,
/// has many stacks, of which none is large. So they are cut short while that brings much more of
/// the bytes into the list.
[[gnu::noinline, gnu::cold]] inline void finish_census(process_state& state, census& into) {
  std::size_t listed = rank_places(state, into);
  for (std::size_t depth = 8; depth >= 2 && listed < into.bytes - into.bytes / 8; depth /= 2) {
    merge_callers(state, depth);
    census merged = into;
    const std::size_t more = rank_places(state, merged);
    if (more < listed + into.bytes / 8) continue;
    into = merged;
    listed = more;
  }
  state.stacks.for_each([](stored_stack& stack) { stack.blocks = stack.bytes = 0; });
}

[[gnu::noinline]] inline census count_live_blocks(process_state& state) {
  census all{};
  for_each_block(
      state, [](record seen) { return is_live(state_in(seen)); },
      [&](const block& it) { count_block(state, all, it.stack(), it.size); });
  finish_census(state, all);
  return all;
}

HOOKCHECK_DETAIL_GUARD_END
