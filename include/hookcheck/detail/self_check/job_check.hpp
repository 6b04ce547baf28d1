// The self-check of a whole job, over collectives that the caller supplies from its own MPI.
#pragma once

#include "../job/gather.hpp"
#include "../job/render.hpp"
#include "before_init.hpp"

HOOKCHECK_DETAIL_BEGIN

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

inline std::optional<int> report_for_job(const options& asked, const inspection* done,
                                         bool has_error, const collectives& job) {
  arena memory;
  if (job.size == 0) {
    if (!inspects(asked)) return exit_code(asked, false);
    complain(memory, "MPI is not running, so this rank reports for itself", {});
    return exit_code(asked, print_report(done, asked) || has_error);
  }
  const result own = done != nullptr ? without_ignored(memory, done->outcome, asked)
                                     : uninspected_rank(memory, asked);
  has_error = has_error || count_of(own.findings, severity::error) != 0;
  const options agreed = agree(asked, has_error, job);
  if (!inspects(agreed)) return exit_code(agreed, false);

  const list<rank_group> groups = gather_groups(memory, own, job);
  if (job.rank == 0) {
    const job_result all = merge_job(memory, own, groups, static_cast<std::uint32_t>(job.size));
    if (is_worth_printing(all.merged, agreed)) {
      const text words = agreed.json ? render_job_json(memory, all)
                                     : render_job_text(memory, all, prints_everything(agreed),
                                                       wants_colour(agreed));
      deliver(memory, agreed,
              memory.exhausted() ? "hookcheck: no memory for the job's report\n" : words);
    }
  }
  // A rank that left at once could make the launcher kill rank 0 before it has printed.
  const std::optional<int> code = exit_code(agreed, has_error);
  int barrier = 0;
  if (code) job.maximum(job.context, &barrier, 1);
  return code;
}

inline std::optional<int> check_job(const options& asked, const inspection* earlier,
                                    bool failed_early, const collectives& job) {
  const errno_keeper keep_errno;
  inspection* done = inspects(asked) ? inspect_as_asked(earlier, asked) : nullptr;
  const std::optional<int> code = report_for_job(asked, done, failed_early, job);
  release(done);
  return code;
}

HOOKCHECK_DETAIL_END
