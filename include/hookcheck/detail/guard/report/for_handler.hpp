// What the crash handler asks of the guard. Each prints the violation itself, returns whether it
// did, and never aborts.
#pragma once

#include "../../arch/registers.hpp"
#include "../endings.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// For a signal that is going to end the process.
inline bool sweep_at_signal(process_state& state, int number) {
  return sweep_at_end(state, checkpoint::signal, 0, number);
}

/// Whether it is the poison of a freed block, with the offset of a member or an element added.
constexpr bool is_near_poison(address value) { return value - (poison - (1 << 24)) < 1 << 25; }

/// For a fault at an address that is near the poison, or that the kernel does not give. If one of
/// the `registers` still points into a freed block, that is the one from which the poison was read.
[[gnu::noinline]] inline bool report_poison_fault(process_state& state, range<address> registers,
                                                  void* context) {
  bool has_poison = false;
  for (const address value : registers) has_poison = has_poison || is_near_poison(value);
  if (!has_poison || is_ignored(state, violation_kind::use_after_free)) return false;
  evidence found;
  found.kind = violation_kind::use_after_free;
  if (const stop_the_world pause{state, 1000}; pause.holds()) {
    const private_access access;
    for (const address value : registers) {
      const large_entry entry = block_around(state, value);
      if (entry.freed_at == 0 || value < entry.it.user) continue;
      found = evidence_of_freed(violation_kind::use_after_free, entry, value);
      break;
    }
  }
  found.when = checkpoint::poison_fault;
  found.access = access_kind::unknown;
  found.found_at = interruption_of(context).instruction;
  report(state, found);
  return true;
}

HOOKCHECK_DETAIL_COLD_GUARD_END
