// hookcheck(1), as roff.
#include <hookcheck/version.h>

#include <hookcheck/detail/model/settings.hpp>
#include <iterator>

#include "description.hpp"

namespace {

using namespace hookcheck::detail;

struct variable_description {
  const option& setting;
  const char* words;
};

constexpr variable_description variables[] = {
    {mode_option,
     "report prints the full report also for a healthy job, and off switches the inspections and "
     "the crash handler off. The default is warn."},
    {format_option, "text or json, as --format."},
    {output_option,
     "A file to which reports are appended. In its name %h, %p and %r stand for the host, the "
     "process id and the rank."},
    {ignore_option,
     "The ids of findings and violations that are not to be reported, with commas between."},
    {repair_option, "1 is the same as --repair."},
    {time_limit_option, "The same as --time-limit."},
    {depth_option, "How closely the guard checks: on, thorough or off."},
    {watch_option, "The same as --watch."},
    {keep_going_option, "1 is the same as --keep-going."},
    {usage_option, "1 is the same as --usage, in a program that has the guard."},
    {fill_option, "nan is the same as --fill=nan, in a program that has the guard."},
};
static_assert(std::size(variables) == std::size(known_options));

std::string escaped(const std::string& words) {
  std::string out = "\\&";
  for (const char letter : words)
    out += letter == '-' ? "\\-" : letter == '\\' ? "\\e" : std::string{letter};
  return out + "\n";
}

std::string item(const std::string& head, const std::string& words) {
  return ".TP\n.B " + escaped(head) + escaped(words);
}

std::string usage_of(const command_description& it) {
  return "hookcheck " + (it.name.empty() ? "" : it.name + " ") + "[OPTION...] " + it.operands;
}

}  // namespace

std::string value_syntax(const option_description& it) {
  std::string value;
  for (const std::string& choice : it.choices) value += (value.empty() ? "" : "|") + choice;
  if (it.value.empty()) return value.empty() ? "" : "[=" + value + "]";
  return "=" + (value.empty() ? it.value : value);
}

std::string man_page(const command_descriptions& all) {
  std::string page = ".TH HOOKCHECK 1 \"\" \"hookcheck " HOOKCHECK_VERSION_STRING
                     "\"\n.nh\n.ad l\n"
                     ".SH NAME\nhookcheck \\- find heap bugs and clashing memory hooks in HPC "
                     "jobs\n.SH SYNOPSIS\n.nf\n";
  for (const command_description& each : all) page += escaped(usage_of(each));
  page += ".fi\n.SH DESCRIPTION\n" + escaped(all[0].words);
  for (const command_description& each : all) {
    page += each.name.empty() ? "" : ".SS " + escaped(usage_of(each)) + escaped(each.words + ".");
    for (const option_description& one : each.options)
      page += item(one.name + value_syntax(one), one.words + ".");
  }
  page += ".SH ENVIRONMENT\n";
  for (const variable_description& each : variables)
    page += item(each.setting.variable, each.words);
  return page + ".SH EXIT STATUS\n" +
         escaped(
             "0 if no error was found, 1 if one was, and 2 for bad usage or unreadable input. run "
             "exits as the program does, unless it is given --error-exitcode. triage exits with 0 "
             "whenever it could read the log.") +
         ".SH EXAMPLES\n" +
         item(
             "mpirun -n 4 hookcheck run --guard --crash -- ./app",
             "Find out why a job crashes. Source lines need a program that was compiled with -g.") +
         item("mpirun -n 4 hookcheck run --guard --fill=nan --crash -- ./app",
              "Find out why the answers are wrong.") +
         item("mpirun -n 4 timeout -s ABRT 600 hookcheck run --crash -- ./app 2>job.log",
              "Write down where each rank waits after 600 seconds, for hookcheck triage.") +
         item("hookcheck run --usage -- ./app", "Find the lines that hold the memory.") +
         item("hookcheck triage job.log", "Judge a crash from the log of a job that has ended.") +
         item("mpirun -n 2 hookcheck mpi", "Test an MPI installation with real messages.") +
         ".SH SEE ALSO\n" +
         escaped(
             "The manual is in share/doc/hookcheck under the installation's prefix. Its README.md "
             "leads from each symptom to a guide.");
}
