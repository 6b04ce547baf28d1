// Where the blocks came from that a `guard_scope` has left. While one is open, every block is made
// with its stack and the number of open scopes.
#pragma once

#include "../blocks/counts.hpp"
#include "../quarantine/empty.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// Blocks that an earlier scope has left now count for the one around it.
[[gnu::noinline]] inline scope_start open_scope(process_state& state) {
  const stop_the_world pause{state};
  const word outer = state.open_scopes;
  for_each_block(
      state, [=](record seen) { return scope_field.in(seen) > outer; },
      [=](const block& it) {
        update(*it.cell, [=](record seen) { return scope_field.set(seen, outer); });
      });
  store(state.open_scopes, state.open_scopes + 1);
  for_each_record(state, set_fast_limit);
  return {static_cast<unsigned>(smaller(outer + 1, scope_field.most())), blocks_ever(state)};
}

/// Whether any block was guarded since `start`.
[[gnu::noinline]] inline bool close_scope(process_state& state, scope_start start) {
  const lock_guard list{state, state.lock};
  store(state.open_scopes, state.open_scopes - 1);
  for_each_record(state, set_fast_limit);
  return blocks_ever(state) != start.blocks_ever;
}

struct leak {
  stack_id stack;
  std::size_t blocks;
  std::size_t bytes;
};

/// The first few stacks that have made live blocks in that scope, or in one within it.
inline list<leak> find_leaks(arena& memory, process_state& state, scope_start start) {
  list<leak> leaks;
  const stop_the_world pause{state};
  const auto is_leak = [=](record seen) {
    return is_live(state_in(seen)) && scope_field.in(seen) >= start.depth;
  };
  for_each_block(state, is_leak, [&](const block& it) {
    leak* same = leaks.begin();
    while (same != leaks.end() && same->stack != it.stack()) ++same;
    if (same != leaks.end()) {
      *same = {same->stack, same->blocks + 1, same->bytes + it.size};
    } else if (leaks.size() < 5) {
      leaks.push(memory, {it.stack(), 1, it.size});
    }
  });
  return leaks;
}

/// It starts with a newline, unless it is empty.
[[gnu::noinline]] inline text describe_leaks(arena& memory, process_state& state,
                                             scope_start start) {
  const list<leak> leaks = find_leaks(memory, state, start);
  report_turn turn{state};
  resolver& names = turn.names();
  for (const leak& each : leaks) names.resolve(memory, calls_of(state, each.stack));
  names.find_lines();
  list<labelled_row> rows;
  for (const leak& each : leaks) {
    const text amount =
        format(memory, "{} in {}",
               {counted(memory, each.bytes, "byte"), counted(memory, each.blocks, "block")});
    rows.push(memory, {"leaked", amount});
    list<frame> own;
    for (const frame& one : folded(memory, names.resolve(memory, calls_of(state, each.stack)))) {
      if (!own.empty() && starts_with(one.function, "Catch::")) break;
      own.push(memory, one);
    }
    add_stack_rows(memory, rows, "allocated", own);
  }
  page out{memory, false};
  add_violation_page(out, rows);
  return rows.empty() ? "" : format(memory, "\n{}", {out.result()});
}

HOOKCHECK_DETAIL_COLD_GUARD_END
