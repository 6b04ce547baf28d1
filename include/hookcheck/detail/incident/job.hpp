// Reading how this process was started.
#pragma once

#include "../model/incident.hpp"
#include "../sys/loader.hpp"
#include "../sys/shell_word.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// The arguments at start-up, in an object that has kept them from a program that sets its title.
inline text arguments_at_start;

/// With a zero behind each.
inline text read_arguments(arena& memory) { return read_file(memory, "/proc/self/cmdline"); }

inline bool has_preload(text library) {
  return any_loaded_object([=](const dl_phdr_info& info, const elf_image& /*image*/) {
    return info.dlpi_name != nullptr && starts_with(file_name(info.dlpi_name), library);
  });
}

/// What needs no look at the loaded objects.
inline void read_command(arena& memory, job_command& job) {
  writer words{memory};
  for (text rest = arguments_at_start.empty() ? read_arguments(memory) : arguments_at_start;
       !rest.empty();) {
    const text argument = take_until(rest, {"\0", 1});
    words.separate(" ");
    words.add(argument.empty() ? "''" : shell_word(memory, argument));
    if (job.program.empty()) job.program = copy(memory, words.result());
  }
  job.lacks_arguments = job.program.empty();
  if (job.lacks_arguments) job.program = shell_word(memory, program_invocation_name);
  job.run_words = job.own_words = job.lacks_arguments ? job.program : words.result();
  job.run_is_launched = job.is_rank = is_launched();
  job.ranks = launcher_size();
  job.settings = read_variables(memory);
}

/// Adds what `hookcheck run` was told.
inline void read_run(job_command& job) {
  job.run_guards = has_preload("libhookcheck-guard");
  job.run_handles_crashes = has_preload("libhookcheck-crash");
  job.is_under_run = job.run_guards || job.run_handles_crashes || has_preload("libhookcheck-run");
  if (!job.is_under_run || is_privileged()) return;
  job.run_options = variable_at_start(run_options_variable);
  const text typed = variable_at_start(run_command_variable);
  if (typed.empty()) return;
  job.run_words = typed;
  job.run_is_launched = job.is_rank && same(variable_at_start(run_launched_variable), "1");
}

/// Without the rank, which is in the environment.
inline host_facts read_host(arena& memory) {
  host_facts host{};
  host.name = copy(memory, system_names().nodename);
  host.pid = process_id();
  host.rank = -1;
  host.stack_limit = soft_limit(RLIMIT_STACK);
  return host;
}

HOOKCHECK_DETAIL_COLD_END
