// The self-check of a whole job, over collectives that the caller supplies from its own MPI.
#pragma once

#include "../job/gather.hpp"
#include "../job/render.hpp"
#include "../job/transfer_trial.hpp"
#include "../rules/stale_transfer.hpp"
#include "../sys/watchdog.hpp"
#include "before_init.hpp"

HOOKCHECK_DETAIL_BEGIN

inline constexpr rule rules_of_transfers[] = {{"stale-transfer", find_stale_transfers}};

struct lent_mpi {
  collectives job;
  mpi_library library = {};
  text transport = {};  ///< which the trial finds out
};

/// The strictest of all ranks' settings, with this rank's format and output.
inline options agree(options asked, bool& has_error, const collectives& job) {
  int wishes[] = {asked.bad_flag,
                  has_error,
                  asked.chosen != mode::off,
                  asked.chosen == mode::strict,
                  asked.chosen == mode::report,
                  asked.chosen == mode::only};
  job.maximum(job.context, wishes, 6);
  const auto [bad_flag, error, on, strict, everything, only] = wishes;
  has_error = error != 0;
  asked.bad_flag = bad_flag != 0;
  asked.chosen = only != 0                  ? mode::only
                 : strict != 0 && has_error ? mode::strict
                 : everything != 0          ? mode::report
                 : on != 0                  ? mode::warn
                                            : mode::off;
  return asked;
}

inline void print_job_report(arena& memory, const result& own, const list<rank_group>& groups,
                             const options& agreed, const lent_mpi& mpi) {
  job_result all = merge_job(memory, own, groups, static_cast<std::uint32_t>(mpi.job.size));
  all.library = mpi.library;
  all.transport = mpi.transport;
  if (!is_worth_printing(all.merged, agreed)) return;
  const text words =
      agreed.json ? render_job_json(memory, all)
                  : render_job_text(memory, all, prints_everything(agreed), wants_colour(agreed));
  deliver(memory, agreed,
          memory.exhausted() ? "hookcheck: no memory for the job's report\n" : words);
}

inline std::optional<int> merge_and_print(arena& memory, const result& own, const options& agreed,
                                          bool has_error, const lent_mpi& mpi) {
  const list<rank_group> groups = gather_groups(memory, own, mpi.job);
  if (mpi.job.rank == 0) print_job_report(memory, own, groups, agreed, mpi);
  // A rank that left at once could make the launcher kill rank 0 before it has printed.
  int error = has_error || count_of(own.findings, severity::error) != 0 ? 1 : 0;
  if (exit_code(agreed, has_error)) mpi.job.maximum(mpi.job.context, &error, 1);
  return exit_code(agreed, agreed.chosen == mode::only ? error != 0 : has_error);
}

/// What a rank prints if the job's report never comes: its own findings, and why it ends.
inline text words_at_time_limit(arena& memory, const result& own, const options& asked, text part) {
  page out{memory, false};
  for (const finding& found : own.findings) {
    if (found.level != severity::note) add_finding(out, found, own.host);
  }
  out.line(
      "{}: {} did not end within {} s, so nothing is proved; HOOKCHECK_TIME_LIMIT sets that time",
      {describe_place(memory, own.host), part, asked.time_limit});
  return out.result();
}

/// The mode `only`. The trial may leave stale registrations behind, and the program stops after it.
inline std::optional<int> prove_job(arena& memory, const inspection* done, result own,
                                    const options& agreed, bool has_error, lent_mpi mpi) {
  snapshot process = done == nullptr ? snapshot{} : done->process;
  process.unchecked = {};
  if (done != nullptr) {
    for (const unchecked_item& item : done->process.unchecked) process.unchecked.push(memory, item);
  }
  const auto judge_again = [&] {
    if (done == nullptr) return;
    own = judge(process, memory, rules_of_transfers);
    if (agreed.repairs) mark_unrepaired(own, memory, no_relay_possible);
    own = without_ignored(memory, own, agreed);
  };
  transfer_trial trial{process, memory, mpi.job};
  {
    const watchdog limit{agreed.time_limit,
                         words_at_time_limit(memory, own, agreed, "the transfer trial"), 1};
    mpi.job.isolate(mpi.job.context, 1);
    mpi.transport = trial.try_messages(limit.runs());
  }
  // What the messages have shown is not to be lost if a window hangs.
  judge_again();
  const watchdog limit{agreed.time_limit,
                       words_at_time_limit(memory, own, agreed, "the trial of one-sided transfers"),
                       1};
  int stopped = mpi.transport.empty() ? 1 : 0;
  mpi.job.maximum(mpi.job.context, &stopped, 1);
  if (stopped == 0) trial.try_window();
  mpi.job.isolate(mpi.job.context, 0);
  judge_again();
  // A result that was cut short may have lost its error.
  return merge_and_print(memory, own, agreed, has_error || memory.exhausted(), mpi);
}

inline std::optional<int> report_for_job(const options& asked, const inspection* done,
                                         bool has_error, const lent_mpi& mpi) {
  arena memory;
  if (mpi.job.size == 0) {
    if (!inspects(asked)) return exit_code(asked, false);
    complain(memory, "MPI is not running, so this rank reports for itself", {});
    return exit_code(asked, print_report(done, asked) || has_error);
  }
  const result own = done != nullptr ? without_ignored(memory, done->outcome, asked)
                                     : uninspected_rank(memory, asked);
  has_error = has_error || count_of(own.findings, severity::error) != 0;
  const options agreed = agree(asked, has_error, mpi.job);
  if (!inspects(agreed)) return exit_code(agreed, false);
  return agreed.chosen == mode::only ? prove_job(memory, done, own, agreed, has_error, mpi)
                                     : merge_and_print(memory, own, agreed, has_error, mpi);
}

inline std::optional<int> check_job(const options& asked, const inspection* earlier,
                                    bool failed_early, const lent_mpi& mpi) {
  const errno_keeper keep_errno;
  inspection* done = inspects(asked) ? inspect_as_asked(earlier, asked) : nullptr;
  const std::optional<int> code = report_for_job(asked, done, failed_early, mpi);
  release(done);
  return code;
}

HOOKCHECK_DETAIL_END
