// The lines that start a job again.
#pragma once

#include "../layers/known.hpp"
#include "../model/incident.hpp"
#include "../sys/shell_word.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// What the next run is to have, beside all that this one had.
struct rerun_request {
  bool inspects;
  bool reports_all;
  bool handles_crashes;
  bool guards_heap;
  bool is_thorough;
  text watch;
};

/// A launcher's options are known to nobody but the user, so the line says what it lacks.
inline cure line_for_job(arena& memory, const job_command& job, text line, text purpose,
                         bool lacks_arguments, bool needs_launcher) {
  writer comment{memory};
  comment.add(purpose);
  if (lacks_arguments) comment.add("; add the program's arguments");
  if (needs_launcher && job.is_one_of_several) {
    comment.add("; your launcher starts several commands: put this in place of this rank's");
  } else if (needs_launcher) {
    comment.add("; put your launcher (mpirun, srun) in front, with {}",
                {job.ranks == 0 ? "the same number of ranks" : counted(memory, job.ranks, "rank")});
  }
  return command(line, comment.result());
}

/// The job as it was started, with more switched on. It starts with `env` where it needs variables,
/// so that it also works behind a launcher.
[[gnu::noinline]] inline cure rerun(arena& memory, const job_command& job,
                                    const rerun_request& wanted, text purpose) {
  const options& now = job.settings;
  const bool run_guards = job.run_guards || (wanted.guards_heap && !job.guards_heap);
  const bool is_thorough = wanted.is_thorough || now.level == depth::thorough;
  const text watch = wanted.watch.empty() ? now.watch : wanted.watch;

  writer variables{memory};
  writer flags{memory};
  const auto set = [&](const option& setting, text value) {
    variables.add("{}={} ", {setting.variable, shell_word(memory, value)});
  };
  if (wanted.reports_all) set(mode_option, "report");
  if (!now.output.empty()) set(output_option, now.output);
  if (!now.output.empty() && now.json && !contains(job.run_options, "--format"))
    set(format_option, "json");
  if (!now.ignored.empty()) set(ignore_option, now.ignored);
  if (run_guards) {
    flags.add(" --guard");
    if (is_thorough) flags.add("=thorough");
    if (!is_thorough && now.level == depth::off) flags.add(wanted.guards_heap ? "=on" : "=off");
    if (!watch.empty()) flags.add(" --watch={}", {watch});
  } else if (job.has_guard) {
    if (is_thorough) set(depth_option, "thorough");
    if (!watch.empty()) set(watch_option, watch);
    if (now.keeps_going) set(keep_going_option, "1");
    if (now.lists_usage) set(usage_option, "1");
    if (now.fills) set(fill_option, "nan");
  }
  if (wanted.handles_crashes || job.run_handles_crashes) flags.add(" --crash");
  if (run_guards && now.keeps_going) flags.add(" --keep-going");
  if (run_guards && now.lists_usage) flags.add(" --usage");
  if (run_guards && now.fills) flags.add(" --fill=nan");
  if (now.repairs) flags.add(" --repair");
  if (!job.run_options.empty()) flags.add(" {}", {job.run_options});

  writer line{memory};
  if (!variables.result().empty()) line.add("env {}", {variables.result()});
  if (job.is_under_run || run_guards || wanted.inspects ||
      (wanted.handles_crashes && !job.has_crash_handler))
    line.add("hookcheck run{} -- ", {flags.result()});
  line.add(job.run_words);
  return line_for_job(memory, job, line.result(), purpose, job.run_lacks_arguments,
                      job.run_is_launched);
}

/// This process's own command, behind that of a debugger or a checker. A script may have started it
/// in another directory, and unlike `cd`, `env` also works behind a launcher.
inline cure rerun_under(arena& memory, const job_command& job, text tool, text purpose) {
  writer line{memory};
  if (!job.own_directory.empty()) line.add("env -C {} ", {job.own_directory});
  line.add("{} {}", {tool, job.own_words});
  return line_for_job(memory, job, line.result(), purpose, job.lacks_arguments, job.is_rank);
}

inline cure rerun_under_checker(arena& memory, const job_command& job) {
  constexpr const char* tool = memory_checker.id;  // a copy, which links none of the descriptor
  return rerun_under(memory, job, tool, "checks every access");
}

/// The next closer look at the heap, which is never one that this run has had.
inline cure closer_look_at_heap(arena& memory, const job_command& job) {
  rerun_request wanted{};
  wanted.guards_heap = wanted.handles_crashes = true;
  if (!job.guards_heap) return rerun(memory, job, wanted, "names the faulty block");
  if (job.settings.level == depth::thorough) return rerun_under_checker(memory, job);
  wanted.is_thorough = true;
  return rerun(memory, job, wanted, "stops at the bad access itself");
}

HOOKCHECK_DETAIL_COLD_END
