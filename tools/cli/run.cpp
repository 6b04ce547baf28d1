// `hookcheck run`. It becomes the program, so streams, signals and the exit status are the
// program's.
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <hookcheck/detail/layers/known.hpp>
#include <hookcheck/detail/self_check/destination.hpp>
#include <hookcheck/detail/sys/loader.hpp>
#include <hookcheck/detail/sys/shell_word.hpp>
#include <sstream>
#include <stdexcept>

#include "../preload/obstacles.hpp"
#include "../preload/seen_findings.hpp"
#include "audit.hpp"
#include "commands.hpp"
#include "elf_file.hpp"
#include "hidden_variables.hpp"

namespace {

namespace fs = std::filesystem;
using namespace hookcheck::detail;

/// What each process must know of the place where the job began, whatever a script does later.
void pass_on_start() {
  arena memory;
  const text output = kept_options(memory, read_variables(memory)).output;
  if (!output.empty()) setenv(output_option.variable, output.data(), 1);
  const file_identity error = identity_of(STDERR_FILENO);
  const bool is_closed = error.type == 0 || same(variable(run_error_variable), closed_stream);
  const text stream = is_closed ? closed_stream
                      : error.is_null_device
                          ? silenced_stream
                          : format(memory, "{} {} {}", {getpid(), error.device, error.inode});
  setenv(run_error_variable, stream.data(), 1);
  setenv(seen_variable, std::string(seen_row_size, '-').c_str(), 1);
}

/// For the line that repeats the job: a script may change the directory and the settings.
void pass_on_command(const std::vector<std::string>& program, const run_options& asked) {
  constexpr std::size_t longest = 16384;  // the environment counts towards the limit of `exec`
  arena memory;
  std::string words;
  for (const std::string& word : program) words += word + '\0';
  const text whole = shell_words(memory, words);
  const text arguments = whole.size() > longest ? after(words, program[0].size() + 1) : "";
  const text line = shell_words(memory, text{words}.substr(0, words.size() - arguments.size()));
  setenv(run_command_variable, line.data(), 1);
  setenv(run_arguments_variable,
         arguments.empty() ? ""
                           : format(memory, "{} {}", {arguments.size(), digest(arguments)}).data(),
         1);
  setenv(run_directory_variable, working_directory(memory).data(), 1);
  writer others{memory};
  if (!asked.format.empty()) others.add("--format={}", {text{asked.format}});
  if (asked.error_status != 0) {
    others.separate(" ");
    others.add("--error-exitcode={}", {asked.error_status});
  }
  setenv(run_options_variable, others.result().data(), 1);
  setenv(run_launched_variable, is_launched() ? "1" : "0", 1);
  setenv(run_process_variable, std::to_string(getpid()).c_str(), 1);
}

/// The file that `execvp` would start; empty if there is none.
std::string locate(const std::string& program) {
  arena memory;
  return std::string{search_path(memory, program)};
}

std::string variable_or(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : value;
}

/// The loader of a 32-bit child expands `$PLATFORM` to the folder of an empty library: see
/// preload/add-platforms.
std::string for_any_platform(const fs::path& library) {
  const fs::path folder = library.parent_path();
  const char* platform = pointer_at<const char>(auxiliary_value(AT_PLATFORM));
  std::error_code ignored;
  return platform != nullptr && fs::exists(folder / platform / library.filename(), ignored)
             ? folder / "$PLATFORM" / library.filename()
             : library;
}

std::string own_library(const std::string& name) {
  const std::string library = own_file(name);
  if (library.find_first_of(": ") == std::string::npos) return for_any_platform(library);
  throw std::runtime_error("cannot preload " + library +
                           ": the loader splits paths at spaces and colons");
}

/// Whether it comes with a library whose heap allows nothing in front of it.
bool has_exclusive_heap(const std::string& path) {
  std::string libraries = variable_or("LD_PRELOAD", "");
  for (const std::string& name : elf_file{path}.needed()) libraries += ":" + name;
  for (text rest = libraries; !rest.empty();) {
    const text file = file_name(take_until(rest, ": "));
    for (const layer* kind : known_layers) {
      if (matches(kind->exclusive_files, file)) return true;
    }
  }
  return false;
}

/// The guard must come before any allocator. The checker defines none, and can come last.
void add_preloads(bool guard, bool crash) {
  std::string preloads = variable_or("LD_PRELOAD", "");
  const auto is_new = [&](const std::string& library) {
    return preloads.find(library) == std::string::npos;
  };
  if (const std::string library = guard ? own_library("libhookcheck-guard.so") : "";
      guard && is_new(library)) {
    preloads = preloads.empty() ? library : library + ":" + preloads;
  }
  const auto append = [&](const std::string& library) {
    if (is_new(library)) preloads += preloads.empty() ? library : ":" + library;
  };
  append(own_library("libhookcheck-run.so"));
  if (crash) append(own_library("libhookcheck-crash.so"));
  setenv("LD_PRELOAD", preloads.c_str(), 1);
}

}  // namespace

bool restore_preloads() {
  bool has_any = false;
  for (const hidden_variable& each : hidden_variables) {
    if (std::getenv(each.hidden) == nullptr) continue;
    unsetenv(each.name);  // a checker may set it anew at each `exec`, and two must not stay
    has_any = rename_variable(environ, each.hidden, each.name);
  }
  return has_any;
}

/// It is looked for beside this command, so that the installed tree can be moved.
std::string own_file(const std::string& name) {
  std::string tried;
  for (const std::string& self : {std::string{"/proc/self/exe"}, locate(program_invocation_name)}) {
    std::error_code ignored;
    const fs::path path = fs::canonical(self, ignored).parent_path() / name;
    if (fs::exists(path, ignored)) return path;
    if (tried.empty()) tried = path;
  }
  throw std::runtime_error("cannot find " + tried);
}

int run_command(const std::vector<std::string>& program, const run_options& asked) {
  bool guard = asked.guard || asked.keeps_going || !asked.depth.empty() || !asked.watch.empty() ||
               asked.lists_usage || !asked.fill.empty();
  restore_preloads();
  pass_on_start();
  if (!asked.format.empty()) setenv(format_option.variable, asked.format.c_str(), 1);
  if (!asked.depth.empty()) setenv(depth_option.variable, asked.depth.c_str(), 1);
  if (!asked.watch.empty()) setenv(watch_option.variable, asked.watch.c_str(), 1);
  if (asked.keeps_going) setenv(keep_going_option.variable, "1", 1);
  if (asked.lists_usage) setenv(usage_option.variable, "1", 1);
  if (!asked.fill.empty()) setenv(fill_option.variable, asked.fill.c_str(), 1);
  if (asked.repairs) setenv(repair_option.variable, "1", 1);

  std::vector<char*> argv;
  argv.reserve(program.size() + 1);
  for (const std::string& word : program) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);

  arena memory;
  const options settings = read_variables(memory);
  const std::string path = locate(program[0]);
  const obstacle found = find_obstacle(path.c_str(), argv.data());
  if (!found.reason.empty()) admit_obstacle(memory, settings, program[0], found.reason);
  if (guard && has_exclusive_heap(path)) {
    admit_unchecked(memory, settings, "cannot guard " + program[0], "it has a sanitizer's heap",
                    "it runs without the guard");
    guard = false;
  }
  if (is_set("LD_AUDIT")) report_audited_allocator(elf_file{path}.needed(), false);
  if (!found.dies_of_preload) add_preloads(guard, asked.crash);
  if (asked.error_status != 0) supervise(asked.error_status);
  if (guard || asked.crash) pass_on_command(program, asked);
  execvp(argv[0], argv.data());
  const char* cause = std::strerror(errno);
  complain("cannot start " + program[0] + ": " + cause);
  return status_bad_input;
}
