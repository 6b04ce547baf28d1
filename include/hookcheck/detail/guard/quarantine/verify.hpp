// Checking every live and quarantined block.
#pragma once

#include "../locks.hpp"
#include "../pools/gaps.hpp"
#include "../report/blame.hpp"
#include "../report/report.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Calls `visit(evidence)` for each block that is newly found damaged, while that returns true. The
/// block is then marked, to be named only once. The world must be stopped.
template <class Visit>
void find_damage(process_state& state, Visit visit) {
  const private_access access;
  bool goes_on = true;
  const auto tell = [&](const evidence& found) {
    if (is_ignored(state, found.kind)) {
      remember_damage(state, found);
    } else {
      goes_on = visit(found);
    }
    return goes_on;
  };
  const auto is_checked = [&](record seen) {
    return (state_in(seen) == block_state::live || state_in(seen) == block_state::quarantined) &&
           goes_on;
  };
  for_each_block(state, is_checked, [&](const block& it) {
    if (it.state() == block_state::live ? has_whole_canaries(it) : is_untouched(state, it)) return;
    // The fast path goes on meanwhile, and checks a block that it lets go.
    order_loads();
    if (load(*it.cell) != it.seen) return;
    tell(diagnose(state, it));
  });
  if (goes_on) find_damage_in_pools(state, tell);
}

inline constexpr std::size_t locked_out = ~std::size_t{0};

/// Reports the damaged blocks, and returns their number, or `locked_out`.
[[gnu::noinline]] inline std::size_t verify_blocks(process_state& state, checkpoint when,
                                                   address site, int signal = 0,
                                                   unsigned attempts = for_ever) {
  std::size_t violations = 0;
  for (bool has_more = true; has_more;) {
    arena memory;
    evidence last;
    list<evidence> earlier;
    has_more = false;
    {
      const stop_the_world pause{state, attempts};
      if (!pause.holds()) return locked_out;
      find_damage(state, [&](const evidence& found) {
        has_more = !earlier.reserve(memory, 1024) || earlier.size() == 1024;
        if (has_more) last = found;
        if (!has_more) earlier.push(memory, found);
        return !has_more;
      });
    }
    for (std::size_t index = 0; index < earlier.size() + (has_more ? 1 : 0); ++index) {
      evidence& found = index < earlier.size() ? earlier.begin()[index] : last;
      found.when = when;
      found.found_at = site;
      found.signal = signal;
      report(state, found);
      ++violations;
      if (!state.keeps_going && (is_ending(when) || load(state.tally.fails_at_end)))
        return violations;
    }
  }
  return violations;
}

HOOKCHECK_DETAIL_GUARD_END
