// The last check of all blocks, however the process ends, and the guard's summary.
#pragma once

#include <stdio.h>

#include "blocks/counts.hpp"
#include "quarantine/verify.hpp"
#include "usage/lists.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// "rank 3 of solver"
inline text name_of_process(arena& memory) {
  const long rank = launcher_rank();
  const text program = printable(memory, file_name(read_link(memory, "/proc/self/exe")));
  return rank < 0 ? program : format(memory, "rank {} of {}", {rank, program});
}

/// How many blocks were guarded, and how many of the arrays lacked zones.
inline void print_counts(arena& memory, process_state& state) {
  constexpr const char* obstacles[] = {"",
                                       "to keep the placement that their allocator gives them",
                                       "for lack of address space (ulimit -v)",
                                       "for lack of mappings (vm.max_map_count)",
                                       "since they came and went too fast",
                                       "since the program keeps SIGSEGV from the guard"};
  const std::size_t blocks = blocks_ever(state);
  writer out{memory};
  out.add(
      "hookcheck: {} {} guarded in {}\n",
      {counted(memory, blocks, "block"), blocks == 1 ? "was" : "were", name_of_process(memory)});
  std::size_t arrays = 0;
  for (const std::size_t& count : state.zones.arrays) arrays += load(count);
  for (std::size_t index = 1; index < range<const char*>{obstacles}.size(); ++index) {
    if (const std::size_t count = load(state.zones.arrays[index])) {
      out.add("hookcheck: {} of {} had canaries in place of full zones, {}\n",
              {count, counted(memory, arrays, "array"), obstacles[index]});
    }
  }
  write_to_user(state.output, out.result());
}

/// For a watch that has led to no report.
inline void admit_idle_watch(arena& memory, process_state& state, checkpoint when) {
  // A launcher ends all other ranks once one has reported, and one note serves for them all.
  const long rank = launcher_rank();
  if (rank > 0 && when == checkpoint::signal) return;
  const char* proviso =
      rank < 0 ? "" : " If another rank has reported a bad access, follow that report.";
  const text id = printable(memory, variable_at_start(watch_option.variable));
  if (!load(state.watch.has_matched)) {
    // Whatever the program starts has the watch too, and is not meant by it.
    if (!is_first_of_job(state)) return;
    return deliver_note(
        memory, state.output,
        format(memory,
               "hookcheck: note: the watch {} matched no block in {} itself.{} An id holds for one "
               "build: after a rebuild, get a new one from a run without it\n",
               {id, name_of_process(memory), proviso}));
  }
  job_command job{};
  read_command(memory, job);
  deliver_note(
      memory, state.output,
      format(memory,
             "hookcheck: note: the watch {} saw no bad access in {}.{} If the bug is not "
             "mended, it has hit another block in this run, or it is in a system call such as "
             "read. Try next: {}\n",
             {id, name_of_process(memory), proviso,
              shell_line(memory, rerun_under_checker(memory, job))}));
}

inline void print_summary(process_state& state, checkpoint when) {
  arena memory;
  if (is_ending(when)) list_failed_request(state);
  if (state.lists_usage) list_usage_at_end(state, when);
  if (state.fills && !load(state.has_filled) && !state.is_program_packaged &&
      process_id() == state.first_process) {
    deliver_note(memory, state.output,
                 format(memory,
                        "hookcheck: note: --fill=nan has filled nothing, since {} itself has "
                        "allocated no block of 1 KiB or more, other than by calloc\n",
                        {name_of_process(memory)}));
  }
  if (process_id() == state.first_process && read_variables(memory).chosen == mode::report)
    print_counts(memory, state);
  if (state.watch.is_on && !load(state.tally.has_reported)) admit_idle_watch(memory, state, when);
}

/// A child of `vfork` has its parent's blocks, and leaves them to it. An `exec` may fail, so the
/// last check may be yet to come.
[[gnu::noinline]] inline void sweep_at_end(process_state& state, checkpoint when, address site,
                                           int signal = 0) {
  if (state.level == depth::off || process_id() != load(state.process)) return;
  const errno_keeper keeper;
  const report_turn turn{state};  // another thread may be in the middle of a report, or of this
  if (load(state.has_aborted)) return;
  const bool is_last = when != checkpoint::exec;
  if (!is_last || !__atomic_exchange_n(&state.tally.is_swept, true, __ATOMIC_ACQ_REL)) {
    if (verify_blocks(state, when, site, signal, attempts_per_second) == locked_out) {
      message{}
          .add(
              "hookcheck: note: process {} has skipped the last check of its guarded blocks, since "
              "another thread kept them locked\n",
              {process_id()})
          .print(state);
    }
    sum_up(state);
    if (is_last) print_summary(state, when);
  }
  if ((when == checkpoint::quick_exit || !is_last) && load(state.tally.fails_at_end))
    abort_for_violation(state);
}

/// For when every destructor and exit handler has run. All that `exit` has left to do is to write
/// out C's streams, and glibc's `fcloseall` is that very step.
inline void fail_after_exit(process_state& state, int status) {
  if (status != 0) list_failed_request(state);
  store(state.has_exited, true);
  if (!load(state.tally.fails_at_end)) return;
  const cancellation_pause uncancelled;
  ::fcloseall();
  abort_for_violation(state);
}

HOOKCHECK_DETAIL_COLD_GUARD_END
