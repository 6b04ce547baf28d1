// From a failure to its reader: no report is lost, and the program loses nothing by it.
#include <csignal>
#include <nlohmann/json.hpp>

#include "verdicts.hpp"

using namespace support;

namespace {

const std::string endings = build_root + "/tests/crash/endings ";

/// A symboliser takes longer than the rest of a short run.
const std::string quickly = "env PATH=/nonexistent " + command;
const std::string guarded = quickly + "run --guard -- " + endings;
const std::string with_both = quickly + "run --guard --crash -- " + endings;

outcome in_shell(const std::string& script) { return run("", "bash -c " + shell_quote(script)); }

std::size_t count_of(const std::string& whole, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = whole.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

/// What follows `next:`, for each such row.
words next_lines(const std::string& report) {
  words lines;
  for (std::size_t at = 0; (at = report.find("\n  next:", at)) != std::string::npos;) {
    at = report.find_first_not_of(' ', at + 8);
    lines.push_back(report.substr(at, report.find('\n', at) - at));
  }
  return lines;
}

struct place {
  const char* name;
  const char* first_step;
  const char* before;  ///< with `after`, a script around the program that prints what has arrived
  const char* after;
};

const place places[] = {
    {"a pipe", "", "", " 2>&1 | cat"},
    {"a file", "", "", " 2>log; cat log"},
    {"a full pipe that is read only after the end", "fill_error_pipe", "{ ",
     "; touch done; } 2>&1 | { until [ -e done ]; do sleep 0.01; done; tr -s '\\n'; }"},
    {"a pipe that the program has closed", "close_error", "", " 2>&1 >/dev/null | cat"},
    {"a file that the program has closed", "close_error", "", " 2>log; cat log"},
    {"a pipe that the program has silenced", "silence_error", "", " 2>&1 >/dev/null | cat"},
    {"a pipe, past one of the program's own", "capture_in_pipe", "", " 2>&1 | cat"},
    {"a file, past one without a name", "capture_in_file", "", " 2>log; cat log"},
    {"a pipe, from a thread that is cancelled", "get_cancelled", "", " 2>&1 | cat"},
    {"no stream at all", "", "", " 2>&-; cat hookcheck-*.txt"},
    {"a file of text", "close_error", "HOOKCHECK_OUTPUT=saved ", " 2>/dev/null; cat saved"},
    {"a file of JSON", "close_error", "HOOKCHECK_FORMAT=json HOOKCHECK_OUTPUT=saved ",
     " 2>/dev/null; cat saved"},
    {"standard output", "", "HOOKCHECK_OUTPUT=- ", " 2>/dev/null"},
    {"an output that is standard error", "", "HOOKCHECK_OUTPUT=/dev/stderr ", " 2>&1 | cat"},
    {"an output that cannot be written", "", "HOOKCHECK_OUTPUT=/dev/full ", " 2>&1 | cat"},
};

}  // namespace

TEST_CASE("however a process ends, its report arrives once, wherever it is to go") {
  const std::string ending = GENERATE("", "free", "free_at_exit", "exit_on_thread", "_exit",
                                      "quick_exit", "exit_from_alarm", "exit_from_signal_stack",
                                      "fault", "abort", "exit_at_fault fault", "get_terminated");
  for (const place& each : places) {
    // A thread that waits for another is cancelled there, with or without us.
    if (ending == "exit_on_thread" && contains(each.first_step, "cancelled")) continue;
    const outcome done = in_shell(each.before + with_both + "overrun " + each.first_step + " " +
                                  ending + each.after);
    INFO(each.name << ": " << done);
    CHECK(count_of(done.out,
                   contains(each.before, "json") ? R"("id":"overflow")" : "error[overflow]") == 1);
  }
}

TEST_CASE("a healthy process that ends in those ways leaves no report anywhere") {
  const std::string ending =
      GENERATE("", "exit_on_thread", "_exit", "quick_exit", "exit_from_alarm",
               "exit_from_signal_stack", "get_terminated");
  CHECK(in_shell("mkdir empty; cd empty; HOOKCHECK_OUTPUT=saved " + with_both +
                 "allocate close_error " + ending + " 2>&1 | cat; ls")
            .out.empty());
}

TEST_CASE("a violation reaches its file when the program closes standard error at exit") {
  const outcome done = in_shell("HOOKCHECK_OUTPUT=report " + guarded +
                                "close_error_at_exit overrun 2>&1 | cat >&2; cat report");
  CHECK(contains(done.out, "error[overflow]"));
  CHECK(contains(done.err, "error[overflow]"));
}

TEST_CASE("a report waits for a reader that takes nothing for a long time") {
  const auto slowly = [](const std::string& ending) {
    return with_both + "overrun enlarge_error_pipe fill_error_pipe " + ending +
           " 2>&1 | { sleep 6; grep -c 'error.overflow'; } & ";
  };
  CHECK(in_shell(slowly("exit") + slowly("fault") + "wait").out == "1\n1\n");
}

TEST_CASE("the duplicate of standard error keeps no pipe open behind a daemon") {
  const outcome done = run(
      "", "bash -c " + shell_quote(with_both + "become_daemon 2>&1 | cat; touch done; sleep 0.1"),
      "", std::chrono::seconds{15});
  CHECK(done.status == 0);
}

TEST_CASE("_exit from a signal handler that has interrupted the guard still checks the blocks") {
  for (int round = 0; round < 40; ++round)
    REQUIRE(contains(run("", guarded + "overrun exit_from_alarm").err, "error[overflow]"));
}

TEST_CASE("a signal handler that calls _exit waits for the report that is being made") {
  const outcome done =
      run("mkdir bin; printf '#!/bin/sh\\n/bin/sleep 0.5' >bin/addr2line; chmod +x bin/*; "
          "PATH=$PWD/bin",
          command + "run --guard -- " + endings + "overrun exit_soon free");
  CHECK(done.status == 128 + SIGABRT);
  CHECK(contains(done.err, "error[overflow]"));
}

TEST_CASE("a report arrives once, also if the process ends while source lines are looked up") {
  const std::string ending = GENERATE("exec_meanwhile", "kill_meanwhile", "exit_meanwhile", "");
  const auto [steps, headline] = GENERATE(table<std::string, std::string>(
      {{"fault", "hookcheck: crash["}, {"overrun free", "error[overflow]"}}));
  const outcome done = in_shell(
      "mkdir bin; printf '#!/bin/sh\\n: >symbolising; /bin/sleep 0.3' >bin/addr2line; "
      "chmod +x bin/*; PATH=$PWD/bin " +
      command + "run --guard --crash -- " + endings + ending + " " + steps + " 2>&1 | cat");
  INFO(done);
  CHECK(count_of(done.out, headline) == 1);
}

TEST_CASE("a script cannot silence a report, and the user of run can") {
  const std::string steps = GENERATE("overrun", "overrun fault");
  const std::string job = "mkdir empty; cd empty; " + quickly +
                          "run --guard --crash -- /bin/sh -c '" + endings + steps +
                          " 2>/dev/null; true'";
  CHECK(count_of(in_shell(job + " 2>&1 | cat").out, "error[overflow]") == 1);
  CHECK(count_of(in_shell(job + " 2>log; cat log").out, "error[overflow]") == 1);
  CHECK(in_shell(job + " 2>/dev/null; ls").out.empty());
}

TEST_CASE("a crash is reported although the program's own handler exits") {
  const outcome done = run("", quickly + "run --crash -- " + endings + "exit_at_fault fault");
  CHECK(done.status == 7);
  CHECK(only_crash(done.err).cause == "program-fault");
  CHECK(run("", with_both + "exit_at_fault _exit").err.empty());
}

TEST_CASE("a program whose damage is found at exit keeps what it wrote, and fails then") {
  const std::string steps =
      GENERATE("write_results", "write_results free_at_exit", "write_results exit_on_thread",
               "write_results_last quick_exit");
  const outcome done = in_shell(guarded + "overrun " + steps + "; echo $?; cat results");
  INFO(done);
  CHECK(done.out == (contains(steps, "quick") ? "134\n" : "134\nresult\n"));
  CHECK(done.status == 0);
  CHECK(count_of(done.err, "error[overflow]") == 1);
}

TEST_CASE("so does a Fortran program, under run and with the guard compiled in") {
  const bool by_run = GENERATE(true, false);
  const std::string folder = build_root + "/tests/guard";
  const outcome done = in_shell(
      "gfortran " + source_root + "/tests/crash/results.f90 " +
      (by_run ? "" : "-Wl,--no-as-needed,-rpath," + folder + " -L" + folder + " -lguard_preload") +
      "; " + (by_run ? quickly + "run --guard -- " : "") +
      "./a.out >printed; echo $?; cat printed results");
  INFO(done);
  CHECK(contains(done.err, "at exit"));
  for (const char* part : {"134\n", "energy", "result"}) CHECK(contains(done.out, part));
}

TEST_CASE("an error that the crash handler reports counts for --error-exitcode") {
  const auto status_after = [](const std::string& options, const std::string& steps) {
    return run("", command + "run --crash --error-exitcode=9 " + options + " -- sh -c '" + endings +
                       steps + " | cat'")
        .status;
  };
  CHECK(status_after("--guard", "overrun fault") == 9);
  CHECK(status_after("", "wreck_heap") == 9);
  CHECK(status_after("", "fault") == 9);
  CHECK(status_after("--guard", "allocate") == 0);
}

TEST_CASE("a crash after damage that was reported or ignored gives no all-clear") {
  const std::string steps = GENERATE("overrun free fault", "overrun fault");
  const outcome going = run("", quickly + "run --guard --crash --keep-going -- " + endings + steps);
  CHECK_FALSE(contains(going.err, "no block is damaged"));
  CHECK(triage(going.err).back().cause == "guard-violation");
  const outcome ignoring = run("export HOOKCHECK_IGNORE=overflow", with_both + steps);
  CHECK_FALSE(contains(ignoring.err, "no block is damaged"));
  CHECK_FALSE(contains(ignoring.err, "error["));
  CHECK(contains(only_crash(ignoring.err).evidence, "ignored"));
  CHECK(contains(run("", with_both + "allocate fault").err, "no block is damaged"));
}

TEST_CASE("a crash gives no all-clear for a plugin that goes past the guard") {
  const outcome done = run("", quickly + "run --guard --crash -- " + subject() + "open=" +
                                   fixture("deep_allocator") + ",deep allocate_and_abort");
  INFO(done);
  CHECK(contains(done.err, "but those of libdeep_allocator.so are"));
  CHECK_FALSE(contains(done.err, "no block is damaged"));
}

TEST_CASE("a crash's JSON has its cause and the guard's record, also from triage") {
  const std::string saved = run("export HOOKCHECK_FORMAT=json", with_both + "overrun fault").err;
  const auto own = nlohmann::json::parse(saved).at("crashes").at(0);
  CHECK(own.at("cause") == "guard-violation");
  CHECK(own.at("violation").at("id") == "overflow");
  CHECK(nlohmann::json::parse(only_crash(saved).json).at("violation") == own.at("violation"));
  const auto read =
      nlohmann::json::parse(only_crash(run("", with_both + "overrun fault").err).json);
  CHECK(read.at("cause") == "guard-violation");
  CHECK(read.at("violation").at("block").at("size") == 100);
  CHECK(read.at("violation").at("offset") == 100);
  CHECK(contains(run("export HOOKCHECK_FORMAT=json", with_both + "fault").err,
                 R"("violation":null)"));
}

TEST_CASE("two bugs behind one xmalloc are two reports, and one bug of many sizes is one") {
  const std::string going = quickly + "run --keep-going -- " + endings;
  CHECK(count_of(run("", going + "overrun overrun_another").err, "error[overflow]") == 2);
  CHECK(count_of(run("", going + "overrun_many_sizes").err, "error[overflow]") == 1);
}

TEST_CASE("an ignored SIGSEGV stays ignored over exec") {
  const std::string options =
      GENERATE("--guard", "--crash", "--guard=thorough", "--guard=thorough --crash");
  const std::string program = quickly + "run " + options + " -- " + endings;
  CHECK(run("", program + "ignore_faults allocate start_again").status == 0);
  CHECK(run("trap '' SEGV", program + "allocate start_again").status == 0);
  CHECK(run("", program + "allocate start_again").status == 128 + SIGSEGV);
}

TEST_CASE("thorough still finds an overrun in a program that ignores SIGSEGV") {
  const outcome done =
      run("", quickly + "run --guard=thorough -- " + endings + "ignore_faults overrun");
  CHECK(contains(done.err, "no guard pages"));
  CHECK(contains(done.err, "error[overflow]"));
}

TEST_CASE("the crash handler takes little address space for each thread") {
  const int alone = std::stoi(run("", endings + "measure_threads").out);
  CHECK(std::stoi(run("", command + "run --crash -- " + endings + "measure_threads").out) <
        alone + 80);
}

TEST_CASE("each line that starts the program again has all its arguments and options") {
  const std::string argument = " /scratch/" + std::string(GENERATE(200U, 5000U), '0');
  const std::string steps = GENERATE("fault", "wreck_heap", "overrun free", "overrun fault");
  const std::string options = contains(steps, "overrun") ? "--guard --crash" : "--crash";
  const outcome done = run("", quickly + "run " + options + " --repair --error-exitcode=9 -- " +
                                   endings + steps + argument);
  INFO(done);
  const words lines = next_lines(done.err);
  CHECK(contains(lines, endings));
  for (const std::string& line : lines) {
    if (line.rfind("addr2line", 0) == 0) continue;
    CHECK(contains(line, endings + steps + argument + "  #"));
    if (contains(line, "hookcheck run"))
      CHECK(contains(line, " --crash --repair --error-exitcode=9 -- "));
  }
  CHECK(only_crash(done.err).missing == words{});
}

TEST_CASE("under a launcher the line says to put that in front, unless it has it already") {
  const std::string launcher = open_mpirun + " --mca odls_base_sigkill_timeout 0 -n 2 ";
  const std::string behind = run("", guarded + "overrun", launcher).err;
  CHECK(contains(next_lines(behind), "in front, with 2 ranks"));
  const std::string within =
      run("", command + "run --guard -- " + launcher + endings + "overrun").err;
  CHECK(contains(next_lines(within), " -n 2 " + endings));
  CHECK_FALSE(contains(next_lines(within), "in front"));
  CHECK_FALSE(contains(next_lines(run("", guarded + "overrun").err), "in front"));
}

TEST_CASE("reports of ranks that fail at once do not mix, and triage counts them as one bug") {
  const std::string rank = quickly + "run --keep-going -- " + endings +
                           "overrun ${ends[OMPI_COMM_WORLD_RANK % 3]} " + std::string(5000, 'x');
  // The launcher reads less than one such report at a time.
  const outcome done = run("ends=(exit free _exit)", rank, open_mpirun + " -n 8");
  INFO(done);
  REQUIRE(count_of(done.err, "hookcheck: error[overflow]") == 8);
  for (std::size_t at = 0; (at = done.err.find("hookcheck: error[", at)) != std::string::npos;
       ++at) {
    const std::string report = done.err.substr(at, done.err.find("hookcheck: ", at + 1) - at);
    CHECK(count_of(report, "  where:") == 1);
    CHECK(contains(report, std::string(5000, 'x')));
  }
  CHECK(only_crash(done.err).count == 8);
}

TEST_CASE("triage counts one bug once, wherever each rank has noticed it") {
  std::string log;
  int rank = 0;
  for (const char* ending : {"free", "exit", "_exit", "get_terminated"}) {
    for (const std::string& start : {command, quickly}) {
      log += run("export PMI_RANK=" + std::to_string(rank++),
                 start + "run --guard --crash -- " + endings + "overrun " + ending)
                 .err;
    }
  }
  CHECK(only_crash(log).count == 8);
  const std::string both = run("export HOOKCHECK_FORMAT=json", guarded + "overrun").err;
  CHECK(only_crash(both).count == 1);
}

TEST_CASE("triage keeps two bugs behind one xmalloc apart, also where the blocks are small") {
  const std::string start = command + "run --guard -- " + endings;
  const std::string one = run("export PMI_RANK=0", start + "overrun").err;
  CHECK(triage(one + run("export PMI_RANK=1", start + "overrun_larger").err).size() == 2);
  CHECK(triage(one + run("export PMI_RANK=1", start + "overrun").err).size() == 1);
}

TEST_CASE("triage counts a violation once that ranks reach by different callers") {
  const std::string start = command + "run " + GENERATE("--guard", "--guard=thorough") + " -- ";
  const std::string log = run("export PMI_RANK=0", start + endings + "overrun_from_here").err +
                          run("export PMI_RANK=1", start + endings + "overrun_from_there").err;
  INFO(log);
  CHECK(only_crash(log).count == 2);
  CHECK(triage(log + run("export PMI_RANK=2", start + endings + "overrun free").err).size() == 2);
}

TEST_CASE("triage counts a crash once that ranks reach at different depths of a recursion") {
  const std::string start = GENERATE(command, quickly) + "run --crash -- " + endings;
  std::string log;
  for (const char* rank : {"0", "1", "5", "40"})
    log += run(std::string{"export PMI_RANK="} + rank, start + "fault_at_depth_of_rank").err;
  INFO(log);
  CHECK(only_crash(log).count == 4);
  CHECK(triage(log + run("export PMI_RANK=2", start + "fault_elsewhere").err).size() == 2);
}

TEST_CASE("triage says that it cannot read a saved report, and gives no all-clear") {
  const std::string save = "HOOKCHECK_FORMAT=json HOOKCHECK_OUTPUT=saved " + with_both +
                           GENERATE("fault", "overrun") + " 2>/dev/null; ";
  const std::string change =
      GENERATE(R"(s/"pid":([0-9]+)/"pid":"\1"/)", "s/unrelated|overflow/of-a-later-release/");
  const outcome done =
      in_shell(save + "sed -E " + shell_quote(change) + " saved | " + command + "triage");
  INFO(done);
  CHECK(done.status == 2);
  CHECK(contains(done.out, "at line 1 cannot be read"));
  CHECK_FALSE(contains(done.out, "no crash"));
  CHECK(in_shell(save + command + "triage saved").status == 0);
}

TEST_CASE("show prints a saved violation as a violation") {
  const outcome done =
      in_shell("for turn in 1 2; do HOOKCHECK_FORMAT=json HOOKCHECK_OUTPUT=saved " + guarded +
               "overrun; done; " + command + "show saved");
  INFO(done);
  CHECK(done.out.rfind("hookcheck: error[overflow]", 0) == 0);
  CHECK(contains(done.out, "2 violations, 1 distinct"));
  CHECK_FALSE(contains(done.out, "crash["));
}

TEST_CASE("a debugger's line starts in the directory to which a script has gone") {
  const auto lines_after = [](const std::string& step) {
    return next_lines(run("mkdir inner", quickly + "run --crash -- /bin/sh -c '" + step + "; " +
                                             endings + "fault'")
                          .err);
  };
  CHECK(contains(lines_after("cd inner"), "/inner gdb "));
  CHECK_FALSE(contains(lines_after("true"), "env -C"));
}

TEST_CASE("the line repeats a script whose arguments are too long for a variable") {
  const auto lines_of = [](const std::string& script) {
    return next_lines(run("echo " + shell_quote(script) + " >job",
                          quickly + "run --guard -- /bin/sh job $(seq -f frame_%06g.h5 12000)")
                          .err);
  };
  const words whole = lines_of(endings + "overrun; true");
  CHECK(contains(whole, " -- /bin/sh job frame_000001.h5 "));
  CHECK(contains(whole, " frame_012000.h5  #"));
  CHECK(contains(lines_of("exec " + endings + "overrun"), "; add the program's arguments"));
}

TEST_CASE("triage does not repeat a part of a long line") {
  const crash read = only_crash(run("", with_both + "fault $(seq -f frame_%06g.h5 12000)").err);
  CHECK(contains(read.next, "too long"));
  CHECK_FALSE(contains(read.next, "frame_"));
}

TEST_CASE("the line keeps the output that was asked for") {
  CHECK(contains(next_lines(run("export HOOKCHECK_OUTPUT=/dev/null", guarded + "overrun").err),
                 "env HOOKCHECK_OUTPUT=/dev/null hookcheck run "));
  CHECK_FALSE(contains(next_lines(run("", guarded + "overrun").err), "HOOKCHECK_OUTPUT"));
}

TEST_CASE("where a launcher starts several commands, the line is not for all ranks") {
  const words lines =
      next_lines(run("", open_mpirun + " --mca odls_base_sigkill_timeout 0 -n 1 true : -n 1 " +
                             guarded + "overrun")
                     .err);
  CHECK(contains(lines, "in place of this rank's"));
  CHECK_FALSE(contains(lines, "in front"));
}
