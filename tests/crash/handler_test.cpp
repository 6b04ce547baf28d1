// The handler, in processes that crash in awkward ways.
#include <unistd.h>
#include <regex>

#include <csignal>

#include "verdicts.hpp"

using namespace support;

namespace {

struct death {
  outcome done;
  crash told;
};

/// The process must die of `signal`, with one report.
death die(const std::string& program, int signal = SIGSEGV, const std::string& setup = "") {
  const outcome done = run(setup +
                               "\nexport HOOKCHECK_FORMAT=json HOOKCHECK_OUTPUT=- "
                               "HOOKCHECK_IGNORE=dangling-hook,misaligned-allocation",
                           program);
  INFO(done);
  CHECK(done.status == 128 + signal);
  REQUIRE(std::count(done.out.begin(), done.out.end(), '\n') == 1);
  return {done, crashes_in(done.out).at(0)};
}

/// The handler as a program installs it, and as `run` does.
std::string with_handler(bool by_run, const std::string& before, const std::string& after) {
  return by_run ? command + "run --crash -- " + subject() + bugs + before + " " + after
                : subject() + bugs + before + " " + handler + after;
}

std::string with_handler(const std::string& steps) { return with_handler(false, "", steps); }

/// A `setup` line after which `name` is all that the PATH has.
std::string only_tool(const std::string& name) {
  return "mkdir $HOME/bin; ln -s $(command -v " + name + ") $HOME/bin; PATH=$HOME/bin";
}

std::string fake_tool(const std::string& path, const std::string& script) {
  return "printf '#!/bin/sh\\n%s\\n' " + shell_quote(script) + " >" + path + "; chmod +x " + path +
         "\n";
}

std::string line_to_resolve(const outcome& done) {
  const std::size_t begin = done.err.find("  lines:   ");
  REQUIRE(begin != std::string::npos);
  return done.err.substr(begin + 11, done.err.find('\n', begin) - begin - 11);
}

}  // namespace

TEST_CASE("each fatal signal gets a verdict, and still ends the process") {
  const auto [step, signal, name] =
      GENERATE(table<std::string, int, std::string>({{"write_to_null", SIGSEGV, "SIGSEGV"},
                                                     {"read_past_file", SIGBUS, "SIGBUS"},
                                                     {"trap", SIGILL, "SIGILL"},
                                                     {"divide_by_zero", SIGFPE, "SIGFPE"},
                                                     {"give_up", SIGABRT, "SIGABRT"}}));
  const crash told = die(with_handler(GENERATE(false, true), "", step), signal).told;
  CHECK(brief({told}) == words{"unrelated - " + step});
  CHECK(told.signal == name);
  CHECK(contains(told.json, "\"stack_overflow\":false"));
}

TEST_CASE("a healthy program does not notice the handler") {
  const outcome done = run("", with_handler(GENERATE(false, true), "", "work join_threads exit"));
  CHECK(done.status == 0);
  CHECK(done.err.empty());
}

TEST_CASE("the report names the live layers, and the source line") {
  const outcome done = run(preload({jemalloc}), with_handler("copy_to_null"));
  INFO(done);
  CHECK(contains(done.err,
                 "hookcheck: crash[unrelated]: the fault is under copy_to_null at bugs.cpp:"));
  CHECK(contains(done.err,
                 "  live:    jemalloc 5.3.0 and glibc " + by_release("2.36", "2.41") + "\n"));
  CHECK(contains(done.err, "  stack:   no overflow; the limit is "));
}

TEST_CASE("frames are demangled, inlined calls are shown, and the standard library's are not") {
  const scratch folder;
  const std::string here = "cd " + folder.path + "\n";
  REQUIRE(run(here, "g++ -O2 -g " + source_root + "/tests/crash/inlined.cpp").status == 0);
  for (const std::string symboliser : {"llvm-symbolizer", "addr2line"}) {
    const outcome done = run(here + only_tool(symboliser), command + "run --crash -- ./a.out");
    INFO(done);
    CHECK(contains(done.err,
                   "  frames:  field::clear(int) const at inlined.cpp:7\n"
                   "           advance(field&, int) at inlined.cpp:11\n"
                   "           main at inlined.cpp:17\n  next: "));
  }
  const std::string saved = die(command + "run --crash -- ./a.out", SIGSEGV, here).told.json;
  CHECK(contains(saved, "\"inlined\":true"));
  const std::string notes = run(here, "readelf -n a.out").out;
  CHECK(contains(saved, "\"build_id\":\"" + notes.substr(notes.find("Build ID: ") + 10, 40)));
}

TEST_CASE("a symboliser that is missing, fails or hangs loses no report") {
  const std::string script = GENERATE("", "exit 1", "kill -SEGV $$", "echo nonsense",
                                      "exec /usr/bin/yes", "/bin/sleep 60 & echo $! >$0.pid");
  const scratch folder;
  const std::string tool = folder.path + "/addr2line";
  const std::string setup =
      (script.empty() ? "" : fake_tool(tool, script)) + "export PATH=" + folder.path;
  const outcome done = run(setup, with_handler(true, "", "copy_to_null"));
  INFO(done);
  CHECK(done.status == 128 + SIGSEGV);
  CHECK(contains(done.err, "libbugs.so(copy_to_null+0x"));
  CHECK(contains(done.err, "(BuildId: "));
  CHECK(contains(run("", line_to_resolve(done)).out, "bugs.cpp:"));
  if (const std::string pid = read_file(tool + ".pid"); !pid.empty())
    CHECK_FALSE(contains(read_file("/proc/" + pid.substr(0, pid.size() - 1) + "/stat"), ") S "));
}

TEST_CASE("one symboliser stands in for the other") {
  const scratch folder;
  const std::string setup = fake_tool(folder.path + "/llvm-symbolizer", "exit 1") +
                            "export PATH=" + folder.path + ":$PATH";
  CHECK(contains(die(with_handler("write_to_null"), SIGSEGV, setup).told.fault, "at bugs.cpp:"));
}

TEST_CASE("an odd path reaches the symboliser, and the line to paste, as data") {
  const std::string name = GENERATE("a b;touch hit", "$(touch hit)'\"`", "-e\n@x\033[2J");
  const scratch folder;
  const std::string here = "cd " + folder.path + "\n";
  const std::string copy = here + "cp " + fixture("bugs") + " ./" + shell_quote(name) + "\n";
  const std::string program =
      command + "run --crash -- " + subject() + shell_quote("open=./" + name) + " write_to_null";
  CHECK(contains(run(copy, program).err, "write_to_null at bugs.cpp:"));
  const outcome bare = run(copy + "export PATH=/nowhere", program);
  CHECK_FALSE(contains(bare.err, "\033"));
  CHECK(contains(run(here, line_to_resolve(bare)).out, "bugs.cpp:"));
  CHECK(run(here, "test -e hit").status == 1);
}

TEST_CASE("a library that was replaced since it was loaded gives no lines") {
  const outcome done = run(
      "cp " + fixture("bugs") + " gone.so; cp " + fixture("sanitized_bugs") + " new.so",
      command + "run --crash -- " + subject() + "open=./gone.so replace_own_file write_to_null");
  INFO(done);
  CHECK(contains(done.err, "./gone.so(+0x"));
  CHECK_FALSE(contains(done.err, "bugs.cpp"));
}

TEST_CASE("a set-gid program starts no symboliser, and nor does a relative PATH") {
  const scratch folder;
  const std::string here =
      "cd " + folder.path + "\n" + fake_tool("addr2line", ": >" + folder.path + "/started");
  const std::string steps = bugs + handler + "write_to_null";
  const auto starts_one = [&](const std::string& setup) {
    const outcome done = run(here + "cp " + subject() + "own\n" + setup, "./own " + steps);
    CHECK(contains(done.err, "hookcheck: crash["));
    return run(here, "rm started").status == 0;
  };
  CHECK(starts_one("PATH=$PWD"));
  CHECK_FALSE(starts_one("PATH=.:"));
  // Only root can give a file away.
  if (geteuid() == 0) CHECK_FALSE(starts_one("chgrp 65534 own; chmod g+s own; PATH=$PWD"));
}

TEST_CASE("HOOKCHECK=off leaves the handler out") {
  CHECK(run("export HOOKCHECK=off", with_handler("")).status == 3);
  CHECK(run("export HOOKCHECK=off", with_handler(true, "", "write_to_null")).err.empty());
}

TEST_CASE("a stack overflow is told from a broken heap, with the limit") {
  const auto [by_run, step, advice] = GENERATE(table<bool, std::string, std::string>(
      {{false, "recurse", "ulimit -s unlimited"},
       {false, "recurse_on_thread", "ulimit -s 1048576"},
       {true, "recurse_on_plain_thread", "ulimit -s 1048576"}}));
  const crash told = die(with_handler(by_run, "", step), SIGSEGV, "ulimit -s 2048").told;
  CHECK(told.verdict == "unrelated");
  CHECK(contains(told.json, "\"stack_limit\":2097152,\"stack_overflow\":true"));
  CHECK(contains(told.json,
                 step == "recurse" ? "\"thread_stack\":null" : "\"thread_stack\":1048576"));
  CHECK(contains(told.next, advice));
}

TEST_CASE("an OpenMP worker that runs out of stack is told to set OMP_STACKSIZE") {
  const scratch folder;
  const std::string here = "cd " + folder.path + "; export OMP_STACKSIZE=1M OMP_NUM_THREADS=4\n";
  REQUIRE(run(here, "gfortran -g -fopenmp " + source_root + "/tests/crash/workers.f90").status ==
          0);
  // The array ends beyond the guard page, and the recursion in it.
  for (const std::string way : {"array", "recursion"}) {
    const std::string program = command + "run --crash -- ./a.out " + way;
    const crash told = die(program, SIGSEGV, here).told;
    CHECK(told.cause == "stack-overflow");
    CHECK(contains(told.json, "workers.f90:"));
    CHECK(told.next.at(0).rfind("export OMP_STACKSIZE=", 0) == 0);
    CHECK(run(here + told.next.at(0), program).status == 0);
  }
}

TEST_CASE("threads that end give their signal stacks back") {
  CHECK(run("ulimit -v 500000; export MALLOC_ARENA_MAX=1",
            with_handler(true, "", "start_many_threads use_much_memory"))
            .status == 0);
}

TEST_CASE("SIGTERM ends a healthy process in silence, and the program sees its default action") {
  const outcome done =
      run("", GENERATE(command + "run --crash -- " + subject(),
                       command + "run --guard --crash -- " + subject(),
                       "setarch -R " + command + "run --crash -- " + subject("asan")) +
                  bugs +
                  "expect_default_termination work start_busy_threads "
                  "start_sleeping_thread get_terminated");
  INFO(done);
  CHECK(done.status == 128 + SIGTERM);
  CHECK(done.err.empty());
}

TEST_CASE("a SIGTERM that the program handles or ignores is left to it") {
  const outcome done = run(
      "", command + "run --guard --crash -- " + subject() + bugs + "overrun_slightly " +
              GENERATE("handle_termination", "ignore_termination") + " get_terminated say_done");
  INFO(done);
  CHECK(done.err.rfind("done\n", 0) == 0);
}

TEST_CASE("the next step for a stack that is too small makes room") {
  const std::string limit = "ulimit -Ss 2048\n";
  const crash told = die(with_handler("use_large_array"), SIGSEGV, limit).told;
  CHECK(run(limit + told.next.at(0), with_handler("use_large_array")).status == 0);
}

TEST_CASE("an allocator that objects or faults is heap corruption, and one that throws is not") {
  const crash objected = die(with_handler("free_twice"), SIGABRT).told;
  CHECK(objected.verdict + " " + objected.layer == "heap-corruption glibc");
  CHECK(contains(objected.evidence, "double free or corruption"));

  const auto [library, layer, step, signal] = GENERATE(table<words, std::string, std::string, int>(
      {{{}, "glibc", "free_wild_pointer", SIGSEGV},
       {{jemalloc}, "jemalloc", "free_wild_pointer", SIGSEGV},
       {{tcmalloc}, "tcmalloc", "free_wild_pointer", is_debian_12 ? SIGABRT : SIGILL},
       {{mimalloc}, "mimalloc", "damage_freed_block", SIGSEGV}}));
  const crash faulted = die(with_handler(step), signal, preload(library)).told;
  CHECK(faulted.verdict + " " + faulted.layer == "heap-corruption " + layer);
  CHECK(die(with_handler("throw_bad_alloc"), SIGABRT).told.verdict == "unrelated");
}

TEST_CASE("an overrun that later crashes the program is traced to its block") {
  const std::string program = GENERATE(command + "run --guard --crash -- " + subject() + bugs,
                                       subject("with_guard_malloc") + bugs + handler);
  const death end = die(program + "overrun_into_pointer", SIGSEGV);
  CHECK(contains(end.done.err, "past the bug"));
  CHECK(end.told.verdict == "heap-corruption");
  CHECK(contains(end.told.guard, "error[overflow]"));
  CHECK(contains(end.told.guard, "40000 bytes"));
  CHECK((contains(end.told.next, "--watch=") || contains(end.told.next, "HOOKCHECK_WATCH=")));
  CHECK(contains(end.told.guard, "make_field"));
  CHECK(contains(only_crash(run("", program + "overrun_into_pointer").err).guard, "make_field"));

  CHECK(die(program + "overrun_slightly write_to_null").told.verdict == "heap-corruption");
  CHECK(die(program + "work write_to_null").told.verdict == "unrelated");
  CHECK(contains(run("", program + "work write_to_null").err, "guard:   no block is damaged"));
}

TEST_CASE("the example traces its overrun") {
  CHECK(contains(die(build_root + "/tests/guard/example_crash", SIGSEGV).told.guard, "make_field"));
}

TEST_CASE("the guard's own abort gets no second verdict, and no backtrace") {
  const outcome done = run("export HOOKCHECK_GUARD=thorough",
                           command + "run --guard --crash -- " + subject() + bugs +
                               "open=" + libucs + " " + GENERATE("free_twice", "use_freed_block"));
  INFO(done);
  CHECK(done.status == 128 + SIGABRT);
  CHECK(done.err.rfind("hookcheck: error[", 0) == 0);
  CHECK(done.err.find("hookcheck: ", 1) == std::string::npos);
  CHECK_FALSE(contains(done.err, "backtrace"));
  CHECK(only_crash(done.err).layer == "hookcheck-guard");
}

TEST_CASE("a fault through the guard's poison is a use after free") {
  const std::string program = GENERATE(command + "run --guard --crash -- " + subject() + bugs,
                                       subject("with_guard_malloc") + bugs + handler);
  const outcome done = run("", program + "follow_freed_link");
  INFO(done);
  CHECK(done.status == 128 + SIGSEGV);
  CHECK(done.err.rfind("hookcheck: error[use-after-free]", 0) == 0);
  CHECK(contains(done.err, "follow_freed_link"));
  CHECK_FALSE(contains(done.err, "crash["));
  CHECK(die(program + "write_to_no_address").told.verdict == "unrelated");
}

TEST_CASE("SIGTERM has the guarded blocks swept, and still ends the process") {
  const outcome done =
      run("", command + "run --guard --crash -- " + subject() + bugs +
                  GENERATE(as<std::string>{}, "", "handle_termination stop_handling_termination ") +
                  "overrun_slightly start_busy_threads get_terminated");
  INFO(done);
  CHECK(done.status == 128 + SIGTERM);
  CHECK(done.err.rfind("hookcheck: error[overflow]", 0) == 0);
  CHECK(contains(done.err, "SIGTERM"));
  CHECK(contains(done.err, "bugs.cpp:"));
}

TEST_CASE("a call to a dangling hook is the hook's fault, and one to null is the caller's") {
  const crash told =
      die(with_handler("open=" + fixture("slot_rewriter") + " rewrite_slots close work")).told;
  CHECK(told.verdict == "hook-layer");
  CHECK(told.cause == "dangling-hook");
  const crash null = die(with_handler("call_null")).told;
  CHECK(null.cause == "program-fault");
  CHECK(contains(null.summary, "call_null"));
  CHECK(contains(die(with_handler("call_data")).told.json, "(call_data+"));
}

TEST_CASE("it works on any thread, and prints once when threads fault together") {
  const std::string step = GENERATE("fault_on_thread", "fault_on_all_threads");
  for (int round = 0; round < 5; ++round)
    CHECK(die(with_handler(step)).told.function == "write_to_null");
}

TEST_CASE("two copies of the handler print once") {
  CHECK(die(with_handler(true, handler, "install write_to_null")).told.function == "write_to_null");
}

TEST_CASE("a wrecked stack, a held lock and no memory do not stop the report") {
  CHECK(contains(die(with_handler("wreck_stack_and_fault")).told.missing, "could not be unwound"));
  CHECK(
      contains(die(with_handler("hold_loader_lock write_to_null")).told.missing, "did not answer"));
  CHECK(die(with_handler("use_up_memory write_to_null")).told.function == "write_to_null");
}

TEST_CASE("a pipe that nobody reads does not keep the process alive") {
  CHECK(run("", with_handler("clog_standard_error write_to_null")).status == 128 + SIGSEGV);
}

TEST_CASE("a fault from which an earlier handler recovers gets no report") {
  const std::string earlier =
      GENERATE("handle_by_opening_page", "handle_by_jumping", "handle_with_deep_stack");
  const outcome done =
      run("", with_handler(GENERATE(false, true), earlier, "touch_closed_page touch_closed_page"));
  CHECK(done.status == 0);
  CHECK(done.err.empty());
}

TEST_CASE("a one-shot handler recovers once, as it would without us") {
  const bool by_run = GENERATE(false, true);
  CHECK(run("", with_handler(by_run, "handle_once_by_opening_page", "touch_closed_page"))
            .err.empty());
  CHECK(die(with_handler(by_run, "handle_once_by_opening_page",
                         "touch_closed_page touch_closed_page"))
            .told.function == "touch_closed_page");
}

TEST_CASE("an unknown handler is called first, and the report follows if it gives up") {
  const auto [earlier, signal] =
      GENERATE(table<std::string, int>({{"handle_by_resetting", SIGSEGV},
                                        {"handle_by_raising", SIGSEGV},
                                        {"handle_by_aborting", SIGABRT}}));
  const outcome done = run("", with_handler(GENERATE(false, true), earlier, "write_to_null"));
  INFO(done);
  CHECK(done.status == 128 + signal);
  CHECK(done.err.rfind("earlier handler\nhookcheck: crash[", 0) == 0);
  CHECK(only_crash(done.err).function == "write_to_null");
  CHECK(only_crash(done.err).count == 1);
}

TEST_CASE("the process ends with the signal and the registers of its fault, for the core file") {
  const outcome done = run("",
                           "gdb -batch -ex 'handle SIGSEGV pass' -ex run -ex continue -ex bt -ex "
                           "'print $_siginfo.si_code' -ex continue --args " +
                               with_handler("write_to_null"));
  INFO(done);
  CHECK(contains(done.err, "hookcheck: crash["));
  CHECK(std::regex_search(done.out, std::regex{"#0  (0x\\w+ in )?write_to_null \\(\\) at"}));
  CHECK_FALSE(contains(done.out, "<signal handler called>"));
  CHECK(contains(done.out, "$1 = 1"));
  CHECK(contains(done.out, "Program terminated with signal SIGSEGV"));
}

TEST_CASE("a handler that returns from abort gets a report, and from a mere signal none") {
  const bool by_run = GENERATE(false, true);
  CHECK(
      die(with_handler(by_run, "handle_abort_by_returning", "free_twice"), SIGABRT).told.verdict ==
      "heap-corruption");
  CHECK(run("", with_handler(by_run, "handle_abort_by_returning", "raise_abort")).err ==
        "earlier handler\n");
}

TEST_CASE("an overflow is still one after an earlier handler has aborted") {
  CHECK(die(with_handler(false, "handle_overflow_by_aborting", "recurse"), SIGABRT).told.cause ==
        "stack-overflow");
}

TEST_CASE("a one-shot handler can be set any number of times") {
  std::string steps;
  for (int round = 0; round < 12; ++round)
    steps += "handle_once_by_opening_page touch_closed_page ";
  CHECK(die(with_handler(true, steps, "write_to_null")).told.function == "write_to_null");
}

TEST_CASE("a handler that was restored with signal() still passes the signal on") {
  const outcome done = run("", with_handler("save_and_restore_handler raise_abort"));
  CHECK(done.status == 128 + SIGABRT);
  CHECK(contains(done.err, "  signal:  SIGABRT\n"));
}

TEST_CASE(
    "a signal from another process, or from raise, blames no allocator and no start-up code") {
  for (int round = 0; round < 3; ++round) {
    const crash told = die(with_handler("get_aborted_while_allocating"), SIGABRT).told;
    CHECK(told.verdict + " " + told.cause == "unrelated sent-signal");
  }
  CHECK(die(with_handler("raise_bus_error"), SIGBUS).told.function == "raise_bus_error");
}

TEST_CASE("no other thread can turn the crash into a success while it is reported") {
  for (int round = 0; round < 3; ++round) die(with_handler("fault_beside_busy_thread"));
}

TEST_CASE("the crash of a vfork child does not silence its parent") {
  CHECK(brief(triage(run("", with_handler("abort_in_vfork_child write_to_null")).err)).back() ==
        "unrelated - write_to_null");
}

TEST_CASE("run --guard guards a program that has the handler compiled in") {
  CHECK_FALSE(
      contains(run("", command + "run --guard -- " + build_root + "/tests/guard/example_crash").err,
               "cannot guard"));
}

TEST_CASE("the handler calls no allocator") {
  // The tracer holds its lock while the allocator beneath it faults.
  const death end =
      die(with_handler("free_wild_pointer"), SIGSEGV, preload({fixture("locking_tracer")}));
  CHECK(end.told.verdict == "heap-corruption");
  CHECK(end.told.missing == words{});
  CHECK(contains(end.told.json, "liblocking_tracer.so"));
}

TEST_CASE("C and Fortran programs install it through the library") {
  const std::string link =
      " -L" + build_root + "/lib -Wl,-rpath," + build_root + "/lib -lhookcheck";
  const std::string build = GENERATE_COPY(
      "printf '%s\\n' '#include <hookcheck/hookcheck.h>' 'int main(void) { return "
      "*(int*)(long)hookcheck_crash_install(); }' >a.c; gcc -I" +
          source_root + "/include a.c" + link,
      "echo 'use hookcheck; integer, pointer :: p => null(); p = hookcheck_crash_install(); end' "
      ">a.f90; gfortran " +
          source_root + "/bindings/hookcheck.f90 a.f90" + link);
  CHECK(contains(die("./a.out", SIGSEGV, build).told.fault, " in a.out"));
}
