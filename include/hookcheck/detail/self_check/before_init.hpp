// What a rank says before `MPI_Init`, which it may not survive.
#pragma once

#include "interface.hpp"
#include "self_check.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline bool can_kill_mpi_init(const finding& found) {
  return found.level != severity::note && rule_named(found.id)->earliest == harm::in_mpi_init;
}

/// Prints in full what may stop the job's report from ever coming, and in one line any other error
/// that will end the job. Says whether there is an error.
inline bool print_early_findings(const inspection& done, const options& asked) {
  arena memory;
  const result report = without_ignored(memory, done.outcome, asked);
  const bool has_error = count_of(report.findings, severity::error) != 0;
  page out{memory, asked.output.empty() && wants_colour(asked)};
  for (const finding& found : report.findings) {
    if (can_kill_mpi_init(found)) {
      add_finding(out, found, report.host);
    } else if (found.level == severity::error && exit_code(asked, true)) {
      out.line("{}, before MPI_Init: {}", {describe_place(memory, report.host), found.summary});
    }
  }
  write_error(out.result());
  return has_error;
}

inline bool inspects(const options& asked) { return !asked.bad_flag && asked.chosen != mode::off; }

inline early_inspection inspect_before_init(int& argc, char** argv) {
  const errno_keeper keep_errno;
  const options asked = read_options(argc, argv);
  inspection* seen = inspects(asked) ? inspect_as_asked(nullptr, asked) : nullptr;
  if (seen == nullptr) return {asked, nullptr, false};
  return {kept_options(seen->memory, asked), seen, print_early_findings(*seen, asked)};
}

/// What stands in the job's report for a rank that was not inspected.
inline result uninspected_rank(arena& memory, const options& asked) {
  result report{};
  report.allocator = "not known";
  report.host.name = copy(memory, system_names().nodename);
  report.host.pid = process_id();
  report.host.rank = launcher_rank();
  report.unchecked.push(memory, {"everything", asked.bad_flag ? "it was given a bad flag"
                                               : asked.chosen == mode::off
                                                   ? "hookcheck is off"
                                                   : "there was no memory for the inspection"});
  return report;
}

HOOKCHECK_DETAIL_PLAIN_END
