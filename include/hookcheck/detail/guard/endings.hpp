// The last check of all blocks, however the process ends, and the guard's last words.
#pragma once

#include <stdio.h>

#include "blocks/counts.hpp"
#include "quarantine/verify.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// The program has finished: its last lines of output should not be lost to `abort`.
inline void flush_output() {
  if (::ftrylockfile(stdout) != 0) return;
  static_cast<void>(::fflush(stdout));
  ::funlockfile(stdout);
}

inline void print_summary(process_state& state) {
  sum_up(state);
  // Whatever the program starts has the watch too, and is not meant by it.
  text first = variable_at_start(run_process_variable);
  const bool is_meant = first.empty() || static_cast<long>(take_number(first)) == process_id();
  const bool is_unmatched = state.watch.is_on && is_meant && !load(state.watch.has_matched);
  const bool tells_count = !is_privileged() && same(variable_at_start("HOOKCHECK"), "report");
  if (!is_unmatched && !tells_count) return;
  arena memory;
  const long rank = launcher_rank();
  const text program = printable(memory, file_name(read_link(memory, "/proc/self/exe")));
  const text who = format(memory, rank < 0 ? "{}" : "rank {} of {}",
                          {rank < 0 ? piece{program} : piece{rank}, program});
  if (tells_count) {
    write_error(format(memory, "hookcheck: {} guarded in {}\n",
                       {format(memory, "{} {}",
                               {counted(memory, blocks_ever(state), "block"),
                                blocks_ever(state) == 1 ? "was" : "were"}),
                        who}));
  }
  if (is_unmatched) {
    write_error(
        format(memory,
               "hookcheck: note: the watch {} matched no block in {} itself. An id holds for one "
               "build: after a rebuild, get a new one from a run without it\n",
               {printable(memory, variable_at_start("HOOKCHECK_WATCH")), who}));
  }
}

/// Returns whether it reported damage. A child of `fork` is not checked: it lacks the pages that
/// RDMA libraries mark `MADV_DONTFORK`.
[[gnu::noinline]] inline bool sweep_at_end(process_state& state, checkpoint when, address site,
                                           int signal = 0) {
  if (state.level == depth::off || process_id() != state.first_process || load(state.has_aborted) ||
      __atomic_exchange_n(&state.is_swept, true, __ATOMIC_ACQ_REL))
    return false;
  const errno_keeper keeper;
  bool has_reported = false;
  evidence found;
  // The end may come from a signal handler that interrupted the guard, with a lock held.
  for (address user = 0; (user = next_damaged(state, user, 10000, found)) != 0;) {
    found.when = when;
    found.found_at = site;
    found.signal = signal;
    if (when == checkpoint::exit) flush_output();
    report(state, found);
    has_reported = true;
    if (is_ending(when) && !state.keeps_going) break;
  }
  print_summary(state);
  return has_reported;
}

HOOKCHECK_DETAIL_COLD_GUARD_END
