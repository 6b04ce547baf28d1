// The hookcheck command.
#include <hookcheck/version.h>

#include <CLI/CLI.hpp>
#include <hookcheck/detail/model/settings.hpp>

#include "commands.hpp"
#include "description.hpp"

namespace {

/// A check of a word, which says what would be valid.
auto value_of(const hookcheck::detail::option& setting) {
  return [&setting](const std::string& word) {
    hookcheck::detail::options read;
    const std::string valid{setting.read(read, word)};
    return valid.empty() ? "" : "'" + word + "': " + valid;
  };
}

void add_run_options(CLI::App& run, run_options& asked) {
  using namespace hookcheck::detail;
  const auto take_depth = [&](const std::string& word) {
    options read;
    const std::string valid{depth_option.read(read, word)};
    if (valid.empty()) asked.depth = word;
    if (asked.depth.empty() && !CLI::detail::lexical_cast(word, asked.guard))
      throw CLI::ValidationError{"'" + word + "': " + valid};
  };
  run.add_flag("--guard")
      ->description("Check heap blocks and MPI buffers; --guard=thorough also finds bad reads")
      ->type_name("{on,thorough,off}")
      ->each(take_depth);
  run.add_option("--watch", asked.watch,
                 "Stop at the bad access to the block that a report has named")
      ->type_name("ID")
      ->check(value_of(watch_option));
  run.add_flag("--keep-going", asked.keeps_going, "Report each distinct violation, and go on");
  run.add_flag("--usage", asked.lists_usage, "List the source lines that hold the most memory");
  run.add_option("--fill", asked.fill, "Fill the program's new arrays with signalling NaN")
      ->type_name("{nan}")
      ->check(value_of(fill_option));
  run.add_flag("--crash", asked.crash, "If the program crashes, say where and why");
  run.add_flag("--repair", asked.repairs,
               "Tell each registration cache of the released memory that it misses");
  run.add_option("--error-exitcode", asked.error_status, "Exit with N if an error was reported")
      ->type_name("N")
      ->check(CLI::Range(0, 255));
}

void add_mpi_options(CLI::App& mpi, mpi_options& asked) {
  mpi.add_option("--library", asked.library, "The MPI library, if not the launcher's own")
      ->type_name("PATH")
      ->check([](const std::string& path) { return path.empty() ? "the path is empty" : ""; });
  mpi.add_flag("--repair", asked.repairs, "Repair first, to see whether that is enough");
  mpi.add_option("--time-limit", asked.time_limit,
                 "The time for MPI_Init, and again for the messages; 60 by default")
      ->type_name("SECONDS")
      ->check(CLI::Range(1, 999999));
}

/// A type such as "TEXT:{text,json}" or "N:INT in [0 - 255]" has the value's name and its choices.
option_description describe(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const std::size_t brace = type.find('{');
  option_description it{"--" + option.get_lnames()[0], "", {}, option.get_description()};
  if (option.get_expected_min() != 0) it.value = type.substr(0, type.find(':'));
  if (brace != std::string::npos)
    it.choices = CLI::detail::split(type.substr(brace + 1, type.find('}') - brace - 1), ',');
  return it;
}

/// `--help` shows each option as the man page does.
class help_format : public CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_positional() ? "" : value_syntax(describe(*option));
  }
};

command_descriptions describe(const CLI::App& app) {
  std::vector<const CLI::App*> commands = app.get_subcommands({});
  commands.insert(commands.begin(), &app);
  command_descriptions all;
  for (const CLI::App* each : commands) {
    command_description it{each == &app ? "" : each->get_name(), "", each->get_description(), {}};
    for (const CLI::Option* option : each->get_options()) {
      if (option->get_positional()) {
        it.operands = (it.name == "run" ? "-- " : "") + option->get_name() +
                      (option->get_expected_max() > 1 ? "..." : "");
      } else if (!option->get_group().empty()) {
        it.options.push_back(describe(*option));
      }
    }
    all.push_back(it);
  }
  return all;
}

int dispatch(int argc, char** argv) {
  CLI::App app{
      "Finds out why a job crashes, hangs, runs out of memory or computes wrong numbers: a bug on "
      "the heap, or libraries whose memory hooks clash.",
      "hookcheck"};
  app.set_version_flag("--version", "hookcheck " HOOKCHECK_VERSION_STRING);
  app.formatter(std::make_shared<help_format>());
  app.footer(
      "Exit status: 0 no error, 1 an error was found, 2 bad usage or unreadable input.\n"
      "`run` passes on the program's, and `triage` gives 0 whenever it could read the log.\n"
      "`man hookcheck` has examples, and the manual in share/doc/hookcheck has a guide for each "
      "symptom.");
  app.require_subcommand(0, 1);

  std::string format;
  std::vector<std::string> words;
  std::string id;
  run_options asked;
  mpi_options job;
  CLI::App* inspect = app.add_subcommand(
      "inspect", "Check this environment, as any program would find it (default)");
  CLI::App* run =
      app.add_subcommand("run", "Run a program as it is, and check it; put -- before the program");
  CLI::App* mpi = app.add_subcommand(
      "mpi", "Test an MPI with real messages; start it as mpirun -n 2 hookcheck mpi");
  CLI::App* show = app.add_subcommand("show", "Group saved JSON reports, and show what differs");
  CLI::App* triage = app.add_subcommand(
      "triage", "Say for each crash in a log whether it is the hooks, the heap or neither");
  CLI::App* explain = app.add_subcommand(
      "explain", "Print the long text for a finding, violation, verdict or cause");
  for (CLI::App* each : {&app, inspect, run, mpi, show, triage, explain}) {
    each->add_option("--format", format, "Output format")->check(CLI::IsMember({"text", "json"}));
  }
  // The build asks for these two, which are not listed.
  const CLI::Option* wants_man_page = app.add_flag("--man-page")->group("");
  const CLI::Option* wants_completion = app.add_flag("--bash-completion")->group("");
  add_run_options(*run, asked);
  add_mpi_options(*mpi, job);
  run->add_option("PROGRAM", words, "The program and its arguments, after --");
  show->add_option("REPORT", words, "Files of reports; - is standard input");
  triage->add_option("LOG", words, "Files of a job's output; - or none is standard input");
  triage->footer("Exit status: 0 whenever all logs could be read, else 2.");
  explain->add_option("ID", id, "Such as split-heap, overflow or hook-layer");

  // What follows `--` is not ours to parse, whatever it looks like.
  char** const end = argv + argc;
  char** const dashes =
      std::find_if(argv, end, [](const std::string& word) { return word == "--"; });
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const bool is_bad_value = dynamic_cast<const CLI::ValidationError*>(&error) != nullptr;
    complain(std::string{error.what()} + (run->parsed() && !is_bad_value && dashes == end
                                              ? "; put -- before the program"
                                              : "; see hookcheck --help"));
    return status_bad_input;
  }
  if (*wants_man_page || *wants_completion) {
    const auto make = *wants_man_page ? man_page : bash_completion;
    return print(make(describe(app))) ? status_clean : status_bad_input;
  }
  if (dashes != end) words.insert(words.end(), dashes + 1, end);

  if (triage->parsed())
    return triage_command(words.empty() ? std::vector<std::string>{"-"} : words, format == "json");
  if (words.empty() == (run->parsed() || show->parsed())) {
    complain(run->parsed()    ? "run needs a program: hookcheck run -- PROGRAM ARGS"
             : show->parsed() ? "show needs at least one file of reports"
                              : "only run, show and triage take arguments after --");
    return status_bad_input;
  }
  asked.format = job.format = format;
  if (mpi->parsed()) return mpi_command(job);
  if (run->parsed()) return run_command(words, asked);
  if (show->parsed()) return show_command(words, format == "json");
  if (explain->parsed()) return explain_command(id, format == "json");
  return inspect_command(format == "json");
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return dispatch(argc, argv);
  } catch (const std::exception& error) {
    complain(error.what());
    return status_bad_input;
  }
}
