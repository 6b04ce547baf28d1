// Reading how this process was started.
#pragma once

#include "../layers/known.hpp"
#include "../model/incident.hpp"
#include "../sys/loader.hpp"
#include "../sys/shell_word.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// The arguments at start-up, in an object that has kept them from a program that sets its title.
inline text arguments_at_start;
inline text directory_at_start;

/// With a zero behind each.
inline text read_arguments(arena& memory) { return read_file(memory, "/proc/self/cmdline"); }

inline bool has_preload(text library) {
  return any_loaded_object([=](const dl_phdr_info& info, const elf_image& /*image*/) {
    return info.dlpi_name != nullptr && starts_with(file_name(info.dlpi_name), library);
  });
}

inline bool runs_in_emulator() {
  return any_loaded_object([](const dl_phdr_info& info, const elf_image& /*image*/) {
    for (const layer* kind : known_layers) {
      if (kind->is_emulator && info.dlpi_name != nullptr &&
          matches(kind->signs.hosts, file_name(info.dlpi_name)))
        return true;
    }
    return false;
  });
}

inline text file_of_process(arena& memory, piece process, text name) {
  return read_file(memory, format(memory, "/proc/{}/{}", {process, name}).data());
}

/// As by `mpirun A : B`. Not every launcher has a variable for that, so the line of one that runs
/// on this host is read too.
inline bool is_one_of_several_programs(arena& memory) {
  if (has_several_applications()) return true;
  auto process = static_cast<std::uint64_t>(::getppid());
  for (int step = 0; step < 4 && process > 1; ++step) {
    const text line = file_of_process(memory, process, "cmdline");
    if (contains(line, {"\0:\0", 3}) || contains(line, {"\0--multi-prog\0", 14})) return true;
    const text status = file_of_process(memory, process, "stat");
    text parent = after(status, status.rfind(')') + text{") S "}.size());
    process = take_number(parent);
  }
  return false;
}

/// The arguments that were too long for a variable, or nothing. This process or the one that `run`
/// has become may still end with them.
inline text find_long_arguments(arena& memory, text size_and_digest, text own) {
  const auto size = static_cast<std::size_t>(take_number(size_and_digest));
  text digits = after(size_and_digest, 1);
  const std::uint64_t wanted = take_number(digits);
  for (const text line :
       {own, file_of_process(memory, variable_at_start(run_process_variable), "cmdline")}) {
    const text end = after(line, line.size() - size);
    if (line.size() >= size && digest(end) == wanted) return end;
  }
  return {};
}

/// Adds what `hookcheck run` was told, unless the variables are left from one whose libraries a
/// script has taken out.
inline void read_typed_command(arena& memory, job_command& job, text own) {
  const text typed = variable_at_start(run_command_variable);
  if (typed.empty() || is_privileged() ||
      !contains(variable_at_start("LD_PRELOAD"), "libhookcheck-"))
    return;
  job.run_options = variable_at_start(run_options_variable);
  job.run_words = typed;
  job.run_is_launched = job.is_rank && same(variable_at_start(run_launched_variable), "1");
  if (!directory_at_start.empty() &&
      !same(directory_at_start, variable_at_start(run_directory_variable)))
    job.own_directory = shell_word(memory, directory_at_start);
  const text left_out = variable_at_start(run_arguments_variable);
  const text arguments = left_out.empty() ? "" : find_long_arguments(memory, left_out, own);
  job.run_lacks_arguments = !left_out.empty() && arguments.empty();
  if (!arguments.empty())
    job.run_words = format(memory, "{} {}", {typed, shell_words(memory, arguments)});
}

/// What needs no look at the loaded objects.
inline void read_command(arena& memory, job_command& job) {
  const text own = arguments_at_start.empty() ? read_arguments(memory) : arguments_at_start;
  job.run_lacks_arguments = job.lacks_arguments = own.empty();
  job.program = shell_word(memory, own.empty() ? program_invocation_name : own.data());
  job.run_words = job.own_words = own.empty() ? job.program : shell_words(memory, own);
  job.run_is_launched = job.is_rank = is_launched();
  job.is_one_of_several = job.is_rank && is_one_of_several_programs(memory);
  job.ranks = launcher_size();
  job.settings = read_variables(memory);
  read_typed_command(memory, job, own);
}

/// Adds which libraries `hookcheck run` has put in.
inline void read_run(job_command& job) {
  job.run_guards = has_preload("libhookcheck-guard");
  job.run_handles_crashes = has_preload("libhookcheck-crash");
  job.is_under_run = job.run_guards || job.run_handles_crashes || has_preload("libhookcheck-run");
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
