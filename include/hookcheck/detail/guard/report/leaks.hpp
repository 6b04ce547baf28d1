// Where the blocks came from that a `guard_scope` has left. While one is open, every block is made
// with its stack and the scope's serial number.
#pragma once

#include "../blocks/counts.hpp"
#include "../quarantine/empty.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

inline constexpr unsigned scope_serials = 0x3fff;

inline void count_scopes(process_state& state, int change) {
  const stop_the_world pause{state};
  store(state.open_scopes, state.open_scopes + static_cast<unsigned>(change));
  if (change > 0) store(state.last_scope, state.last_scope % scope_serials + 1);
  for_each_record(state, set_fast_limit);
}

[[gnu::noinline]] inline scope_start open_scope(process_state& state) {
  count_scopes(state, 1);
  return {load(state.last_scope), blocks_ever(state)};
}

/// Whether any block was guarded since `start`.
[[gnu::noinline]] inline bool close_scope(process_state& state, scope_start start) {
  count_scopes(state, -1);
  return blocks_ever(state) != start.blocks_ever;
}

struct leak {
  stack_id stack;
  address site;
  std::size_t blocks;
  std::size_t bytes;
};

/// The first few stacks that have made live blocks in that scope, or in one within it.
inline list<leak> find_leaks(arena& memory, process_state& state, scope_start start) {
  const auto age = [&](unsigned serial) {
    return (load(state.last_scope) - serial) & scope_serials;
  };
  list<leak> leaks;
  const stop_the_world pause{state};
  const private_access access;
  for (address user = 0; (user = state.shadow.next_block(user + 32)) != 0;) {
    if (!is_live(state.shadow.state_of(user))) continue;
    const block it = valid_block(state, user);
    if (it.history.scope == 0 || age(it.history.scope) > age(start.serial)) continue;
    leak* same = leaks.begin();
    while (same != leaks.end() && (same->stack != it.history.stack || same->site != it.site))
      ++same;
    if (same != leaks.end()) {
      *same = {same->stack, same->site, same->blocks + 1, same->bytes + it.size};
    } else if (leaks.size() < 5) {
      leaks.push(memory, {static_cast<stack_id>(it.history.stack), it.site, 1, it.size});
    }
  }
  return leaks;
}

/// It starts with a newline, unless it is empty.
[[gnu::noinline]] inline text describe_leaks(arena& memory, process_state& state,
                                             scope_start start) {
  const list<leak> leaks = find_leaks(memory, state, start);
  report_turn turn{state};
  resolver& names = turn.names();
  for (const leak& each : leaks) names.resolve(memory, calls_of(state, each.stack, each.site));
  names.find_lines();
  list<labelled_row> rows;
  for (const leak& each : leaks) {
    const text amount =
        format(memory, "{} in {}",
               {counted(memory, each.bytes, "byte"), counted(memory, each.blocks, "block")});
    rows.push(memory, {"leaked", amount});
    list<frame> own;
    for (const frame& one :
         folded(memory, names.resolve(memory, calls_of(state, each.stack, each.site)))) {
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
