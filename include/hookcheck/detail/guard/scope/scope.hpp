// The scopes of unit tests. While one is open, each new block gets its whole stack and the depth of
// the innermost scope. A scope has made the blocks whose depth is at least its own.
#pragma once

#include <new>

#include "../quarantine/empty.hpp"
#include "../quarantine/verify.hpp"
#include "../usage/lists.hpp"
#include "leaks.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// It lives in its own arena. The list of them is changed and read with the turn to report.
struct open_scope {
  arena memory;
  process_state* state;
  open_scope* outer = nullptr;
  guard::violation_handler outer_handler = nullptr;
  unsigned depth = 0;  ///< 0 if too many are open
  std::size_t blocks_before = 0;
  std::size_t violations = 0;
  writer report{memory};
};

/// A framework cannot be called from another thread, and the heap is what is being counted.
inline void record_in_scope(const guard::violation& fault) {
  process_state& state = *load(anchor);
  const report_turn turn{state};
  if (state.innermost_scope == nullptr) return;
  ++state.innermost_scope->violations;
  state.innermost_scope->report.add(fault.report);
}

/// Numbers the open scopes from 1, and gives each block the number of the innermost that has made
/// it. Returns how many they are. The world must be stopped.
inline unsigned renumber_scopes(process_state& state) {
  unsigned open_up_to[scope_field.most() + 1] = {};
  for (const open_scope* each = state.innermost_scope; each != nullptr; each = each->outer) {
    for (unsigned depth = each->depth; depth != 0 && depth <= scope_field.most(); ++depth)
      ++open_up_to[depth];
  }
  for (open_scope* each = state.innermost_scope; each != nullptr; each = each->outer)
    each->depth = open_up_to[each->depth];
  const auto renumbered = [&](record seen) {
    return scope_field.set(seen, open_up_to[scope_field.in(seen)]);
  };
  for_each_block(
      state, [&](record seen) { return is_live(state_in(seen)) && renumbered(seen) != seen; },
      [&](const block& it) { update(*it.cell, renumbered); });
  return open_up_to[scope_field.most()];
}

/// The list of threads must be locked.
inline void publish_scope_depth(process_state& state) {
  const open_scope* inner = state.innermost_scope;
  while (inner != nullptr && inner->depth == 0) inner = inner->outer;
  store(state.scope_depth, inner == nullptr ? 0 : inner->depth);
  for_each_record(state, set_fast_limit);
}

/// Null if memory is exhausted.
[[gnu::noinline]] inline open_scope* begin_scope(process_state& state) {
  const errno_keeper keeper;
  arena memory;
  void* place = memory.allocate(sizeof(open_scope));
  if (place == nullptr) return nullptr;
  auto* added = ::new (place) open_scope{static_cast<arena&&>(memory), &state};
  const report_turn turn{state};
  const stop_the_world pause{state};
  const unsigned others = renumber_scopes(state);
  added->depth = others < scope_field.most() ? others + 1 : 0;
  added->outer = state.innermost_scope;
  added->outer_handler = __atomic_exchange_n(&state.handler, &record_in_scope, __ATOMIC_ACQ_REL);
  added->blocks_before = blocks_ever(state);
  state.innermost_scope = added;
  publish_scope_depth(state);
  return added;
}

/// Scopes on several threads need not end in order.
inline void unlist_scope(process_state& state, const open_scope& it) {
  open_scope* inner = nullptr;
  for (open_scope* each = state.innermost_scope; each != &it; each = each->outer) inner = each;
  (inner == nullptr ? state.innermost_scope : inner->outer) = it.outer;
  store(inner == nullptr ? state.handler : inner->outer_handler, it.outer_handler);
  const lock_guard list{state, state.lock};
  publish_scope_depth(state);
}

[[gnu::noinline]] inline guard::scope_result end_scope(open_scope& it, address site) {
  const errno_keeper keeper;
  process_state& state = *it.state;
  verify_blocks(state, checkpoint::verify, site);
  report_turn turn{state};
  census leaks{};
  if (it.depth == 0) {
    it.report.add("hookcheck: leaks were not looked for, since more than {} scopes were open\n",
                  {scope_field.most()});
  } else if (!leak_search{state, it.depth}.run(leaks)) {
    it.report.add("hookcheck: there was no memory to look for leaks\n");
  }
  unlist_scope(state, it);
  if (leaks.blocks != 0) {
    memory_list all = list_of(it.memory, state, leaks, 0);
    resolver& names = turn.names();
    resolve(it.memory, state, all, names);
    names.find_lines();
    resolve(it.memory, state, all, names);
    it.report.add(leak_text(it.memory, all));
  }
  return {it.violations, leaks.blocks, leaks.bytes, blocks_ever(state) - it.blocks_before,
          it.memory.exhausted()
              ? "hookcheck: this scope has found a fault, and has no memory to describe it\n"
              : it.report.result().data()};
}

inline void drop_scope(open_scope& it) { const arena last{static_cast<arena&&>(it.memory)}; }

HOOKCHECK_DETAIL_COLD_GUARD_END
