// What the crash handler asks of the guard. None of it aborts.
#pragma once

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

/// Whether a live block has the filling within an operand's reach of `where`.
inline bool has_filling_near(const process_state& state, address where) {
  const block it = block_near(state, where);
  if (!is_live(it.state()) || where % 4 != 0 || where + 8 < it.user) return false;
  const address end = smaller(where + 32, it.end());
  for (address at = larger(where - 8, it.user); at + 4 <= end && can_read_byte(at); at += 4) {
    if (is_half_of_unset(*pointer_at<const volatile std::uint32_t>(at))) return true;
  }
  return false;
}

/// For the trap of an invalid operation: whether the filling of a new block is in a register, or
/// where one register points to, alone or with another as its index.
[[gnu::noinline]] inline bool has_met_filling(const process_state& state, const void* context) {
  if (!load(state.has_filled)) return false;
  for (const range<std::uint32_t>& part : float_registers_of(context).parts) {
    for (const std::uint32_t lane : part) {
      if (is_half_of_unset(lane)) return true;
    }
  }
  const range<address> general = registers_of(context).general;
  for (const address base : general) {
    if (has_filling_near(state, base)) return true;
    for (const address index : general) {
      for (const address scale : {1U, 4U, 8U}) {
        if (has_filling_near(state, base + index * scale)) return true;
      }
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
