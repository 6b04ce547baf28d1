// What the crash handler asks of the guard. None of it aborts.
#pragma once

#include "../../arch/float_operands.hpp"
#include "../../arch/registers.hpp"
#include "../../model/unset_value.hpp"
#include "../endings.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// Checks all blocks, and returns whether it has filled `into`.
[[gnu::noinline]] inline bool sweep_at_crash(process_state& state, sweep_result& sweep,
                                             violation& into) {
  evidence first;
  std::size_t damaged = 0;
  {
    // If another thread keeps a lock, the sweep goes on without it.
    const stop_the_world pause{state, 1000};
    find_damage(state, [&](const evidence& found) {
      if (damaged++ == 0) first = found;
      return true;
    });
  }
  first.when = checkpoint::signal;
  sweep.ignored = load(state.ignored_damage);
  sweep.also_damaged = damaged == 0 ? 0 : damaged - 1;
  sweep.was_reported = damaged == 0 && load(state.has_first_damage);
  if (sweep.was_reported) first = state.first_damage;
  if (damaged == 0 && !sweep.was_reported) return false;
  fill_violation(state, first, calls_of(state, 0, first.found_at), into);
  return true;
}

/// For the trap of an invalid operation: whether an operand is the filling of a new block.
[[gnu::noinline]] inline bool has_met_filling(const process_state& state, const void* context) {
  if (!load(state.has_filled)) return false;
  const float_operands all = float_operands_of(*static_cast<const ucontext_t*>(context));
  for (const float_operands::part& each : range<float_operands::part>{all.parts, all.count}) {
    for (address at = each.begin; at < each.begin + each.size && can_read_byte(at); at += 4) {
      std::uint32_t lane = 0;
      std::memcpy(&lane, pointer_at<const void>(at), sizeof lane);
      if (is_half_of_unset(lane)) return true;
    }
  }
  return false;
}

/// Whether it is the poison of a freed block, with the offset of a member or an element added.
constexpr bool is_near_poison(address value) { return value - (poison - (1 << 24)) < 1 << 25; }

/// For a fault at an address that is near the poison, or that the kernel does not give. If one of
/// the `registers` still points into a freed block, that is the one from which the poison was read.
/// Returns whether it has reported a violation.
[[gnu::noinline]] inline bool report_poison_fault(process_state& state, range<address> registers,
                                                  void* context) {
  bool has_poison = false;
  for (const address value : registers) has_poison = has_poison || is_near_poison(value);
  if (!has_poison || is_ignored(state, violation_kind::use_after_free)) return false;
  evidence found;
  found.kind = violation_kind::use_after_free;
  if (const stop_the_world pause{state, 1000}; pause.holds()) {
    for (const address value : registers) {
      const block it = block_near(state, value);
      if (it.state() != block_state::quarantined || value < it.user || value > it.end()) continue;
      found = evidence_of_freed(state, violation_kind::use_after_free, it, value);
      break;
    }
  }
  found.when = checkpoint::poison_fault;
  found.access = access_kind::unknown;
  found.found_at = interruption_of(context).instruction;
  found.context = context;
  report(state, found);
  return true;
}

HOOKCHECK_DETAIL_COLD_GUARD_END
