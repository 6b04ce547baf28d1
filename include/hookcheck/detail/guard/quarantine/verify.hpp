// Checking every live and quarantined block.
#pragma once

#include <stdio.h>

#include "../locks.hpp"
#include "../report/report.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Whether the block is newly found damaged; it is then marked, to be named only once.
inline bool examine(process_state& state, address user, evidence& found) {
  const block_state now = state.shadow.state_of(user);
  if (now != block_state::live && now != block_state::quarantined) return false;
  const block it = read_header(user);
  if (now == block_state::live ? has_whole_guards(it) : is_untouched(state, it)) return false;
  if (now == block_state::live) {
    found = damage_to_guards(user);
  } else {
    const large_entry entry = find_block(state, user);
    found = entry.it.alignment != 0
                ? damage_after_free(state, entry.it, entry.freed_at)
                : evidence_of(violation_kind::use_after_free, entry.it, user - header_size);
  }
  // If the owner has freed it meanwhile, the next check of the quarantine names it.
  shadow_byte expected = shadow_for(user, now);
  const shadow_byte reported = shadow_for(
      user, now == block_state::live ? block_state::live_reported : block_state::freed_reported);
  return __atomic_compare_exchange_n(state.shadow.find(user), &expected, reported, false,
                                     __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

/// The program has finished: its last lines of output should not be lost to `abort`.
inline void flush_output() {
  if (::ftrylockfile(stdout) != 0) return;
  static_cast<void>(::fflush(stdout));
  ::funlockfile(stdout);
}

/// Returns the number of violations.
[[gnu::noinline]] inline std::size_t verify_blocks(process_state& state, occasion when,
                                                   address site) {
  // `exit` may come from a signal handler that interrupted the guard, with a lock held.
  const unsigned attempts = when == occasion::exit ? 10000 : for_ever;
  std::size_t violations = 0;
  for (address user = 0;; ++violations) {
    evidence found;
    {
      const stop_the_world pause{state, attempts};
      if (!pause.holds()) return violations;
      const private_access access;
      do {
        user = state.shadow.next_block(user + 32);
      } while (user != 0 && !examine(state, user, found));
    }
    if (user == 0) return violations;
    found.when = when;
    found.found_at = site;
    if (when == occasion::exit) flush_output();
    report(state, found);
  }
}

HOOKCHECK_DETAIL_GUARD_END
