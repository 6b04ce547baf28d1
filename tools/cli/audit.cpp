#include "audit.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <hookcheck/detail/incident/job.hpp>
#include <hookcheck/detail/self_check/self_check.hpp>

#include "commands.hpp"

namespace {

using namespace hookcheck;
using namespace hookcheck::detail;

bool is_allocators_file(text library) {
  for (const layer* kind : known_layers) {
    if (kind->has_heap && kind->library != nullptr &&
        starts_with(file_name(library), kind->library))
      return true;
  }
  return false;
}

/// Whether this command gets to its end with that one preload.
bool starts_with_preload(const std::string& library, bool is_audited) {
  const std::string self = own_file(main_program);
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    const int nowhere = open("/dev/null", O_WRONLY);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
    setenv("LD_PRELOAD", library.c_str(), 1);
    if (!is_audited) unsetenv("LD_AUDIT");
    alarm(10);
    execl(self.c_str(), self.c_str(), "--version", nullptr);
    _exit(status_bad_input);
  }
  int status = 0;
  return child < 0 || waitpid(child, &status, 0) != child || status == 0;
}

cure without_preload(text unwanted, arena& memory) {
  writer kept{memory};
  for (text rest = variable("LD_PRELOAD"); !rest.empty();) {
    const text library = take_until(rest, ": ");
    if (library.empty() || same(library, unwanted)) continue;
    kept.separate(":");
    kept.add(library);
  }
  return command(kept.result().empty()
                     ? "unset LD_PRELOAD"
                     : format(memory, "export LD_PRELOAD={}", {shell_word(memory, kept.result())}));
}

void print_finding(text allocator, bool json) {
  arena memory;
  findings found{memory, "known-defect", {}, {}};
  draft defect{found, severity::error};
  defect.layer_named(glibc_layer.id);
  defect.proof("a test process died with {} and LD_AUDIT={}, and ran without the latter",
               {allocator, variable("LD_AUDIT")});
  defect.proof("with an auditor, the loader sizes the static TLS before it sees any library");
  defect.offer(command("unset LD_AUDIT"));
  if (contains(variable("LD_PRELOAD"), allocator)) defect.offer(without_preload(allocator, memory));
  defect.submit("the program dies before it gets to main",
                "{} cannot start beside an LD_AUDIT library", {file_name(allocator)});
  result report{};
  report.host = read_host(memory);
  report.host.rank = launcher_rank();
  report.findings = found.items;
  options asked = read_variables(memory);
  asked.json = asked.json || json;
  report = without_ignored(memory, report, asked);
  if (asked.chosen != mode::off && !report.findings.empty())
    deliver(memory, asked, render_as_asked(memory, report, asked, false));
}

}  // namespace

bool report_audited_allocator(const std::vector<std::string>& libraries, bool json) {
  if (variable("LD_AUDIT").empty()) return false;
  std::vector<std::string> all = libraries;
  for (text rest = variable("LD_PRELOAD"); !rest.empty();) all.emplace_back(take_until(rest, ": "));
  for (const std::string& library : all) {
    if (!is_allocators_file(library) || starts_with_preload(library, true) ||
        !starts_with_preload(library, false))
      continue;
    print_finding(library, json);
    return true;
  }
  return false;
}
