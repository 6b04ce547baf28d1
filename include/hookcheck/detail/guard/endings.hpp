// The last check of all blocks, however the process ends, and the guard's summary.
#pragma once

#include <stdio.h>

#include "blocks/counts.hpp"
#include "quarantine/verify.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

inline void print_summary(process_state& state) {
  sum_up(state);
  // Whatever the program starts has the watch too, and is not meant by it.
  text first = variable_at_start(run_process_variable);
  const bool is_meant = first.empty() || static_cast<long>(take_number(first)) == process_id();
  const bool is_unmatched = state.watch.is_on && is_meant && !load(state.watch.has_matched);
  arena memory;
  const bool tells_count = read_variables(memory).chosen == mode::report;
  if (!is_unmatched && !tells_count) return;
  const long rank = launcher_rank();
  const text program = printable(memory, file_name(read_link(memory, "/proc/self/exe")));
  const text who = format(memory, rank < 0 ? "{}" : "rank {} of {}",
                          {rank < 0 ? piece{program} : piece{rank}, program});
  if (tells_count) {
    write_to_user(state.output, format(memory, "hookcheck: {} guarded in {}\n",
                                       {format(memory, "{} {}",
                                               {counted(memory, blocks_ever(state), "block"),
                                                blocks_ever(state) == 1 ? "was" : "were"}),
                                        who}));
  }
  if (is_unmatched) {
    deliver_note(
        memory, state.output,
        format(memory,
               "hookcheck: note: the watch {} matched no block in {} itself. An id holds for one "
               "build: after a rebuild, get a new one from a run without it\n",
               {printable(memory, variable_at_start(watch_option.variable)), who}));
  }
}

[[gnu::noinline]] inline void report_damaged_blocks(process_state& state, checkpoint when,
                                                    address site, int signal) {
  constexpr unsigned one_second = 10000;
  evidence found;
  address user = 0;
  search_result result = search_result::none;
  while ((result = next_damaged(state, user, one_second, found)) == search_result::found) {
    found.when = when;
    found.found_at = site;
    found.signal = signal;
    report(state, found);
    if (!state.keeps_going && (is_ending(when) || load(state.fails_at_end))) return;
  }
  if (result != search_result::locked_out) return;
  message{}
      .add(
          "hookcheck: note: process {} has skipped the last check of its guarded blocks, since "
          "another thread kept them locked\n",
          {process_id()})
      .print(state);
}

/// A child of `fork` is not checked: it lacks the pages that RDMA libraries mark `MADV_DONTFORK`.
[[gnu::noinline]] inline void sweep_at_end(process_state& state, checkpoint when, address site,
                                           int signal = 0) {
  if (state.level == depth::off || process_id() != state.first_process) return;
  const errno_keeper keeper;
  const report_turn turn{state};  // another thread may be in the middle of a report, or of this
  if (load(state.has_aborted)) return;
  if (!__atomic_exchange_n(&state.is_swept, true, __ATOMIC_ACQ_REL)) {
    report_damaged_blocks(state, when, site, signal);
    print_summary(state);
  }
  if (when == checkpoint::quick_exit && load(state.fails_at_end)) abort_for_violation(state);
}

/// For when every destructor and exit handler has run. All that `exit` has left to do is to write
/// out C's streams, and glibc's `fcloseall` is that very step.
inline void fail_after_exit(process_state& state) {
  store(state.has_exited, true);
  if (!load(state.fails_at_end)) return;
  const cancellation_pause uncancelled;
  ::fcloseall();
  abort_for_violation(state);
}

HOOKCHECK_DETAIL_COLD_GUARD_END
