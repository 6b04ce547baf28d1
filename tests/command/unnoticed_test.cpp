// `hookcheck run` changes nothing that a program can notice. The program alone is the oracle.
#include <csignal>
#include <support/expect.hpp>

using namespace support;

namespace {

const std::string checked = command + "run -- ";
const std::string with_habits = subject() + "open=" + fixture("habits") + ",now ";
const std::string deep_plugin = "open=" + fixture("plugin") + ",deep ";

/// With mimalloc the inspection at exit has a finding to print, and the one at start-up has none.
const std::string late_finding =
    preload({mimalloc}) + "export HOOKCHECK_IGNORE=misaligned-allocation\n";

outcome run_briefly(const std::string& setup, const std::string& line) {
  return run(setup, line, "", std::chrono::seconds{20});
}

outcome expect_as_alone(const std::string& setup, const std::string& program,
                        const std::string& prefix = checked) {
  outcome alone = run_briefly(setup, program);
  const outcome under = run_briefly(setup, prefix + program);
  INFO(alone << under);
  CHECK(under.status == alone.status);
  CHECK(under.out == alone.out);
  CHECK(under.err == alone.err);
  return alone;
}

}  // namespace

TEST_CASE("under run, a signal handler can call exit inside malloc") {
  const std::string prefix = GENERATE(command + "run -- ", command + "run --crash -- ");
  CHECK(expect_as_alone("", with_habits + "exit_inside_malloc", prefix).status == 5);
}

TEST_CASE("the inspection at exit does not call the heap") {
  const std::string setup = preload({fixture("closing_heap")});
  CHECK(expect_as_alone(setup, subject() + deep_plugin + "close_heap exit").status == 0);
  CHECK(run(setup, subject() + "close_heap check").status == 9);
}

TEST_CASE("the inspection at exit knows how a plugin would bind, without binding it") {
  CHECK(contains(run(late_finding, checked + subject() + deep_plugin + "exit").err,
                 "error[split-heap]"));
  expect_as_alone(late_finding, subject() + "open=" + fixture("plugin") + " exit");
}

TEST_CASE("under run, a program can exit while a thread is stuck in dl_iterate_phdr") {
  const std::string program =
      subject() + "open=" + fixture("loader_threads") + " get_stuck_listing exit";
  CHECK(expect_as_alone("", program).status == 0);
}

TEST_CASE("under run --crash, such a thread holds up neither MPI_Finalize nor a new handler") {
  const std::string program = subject() + "open=" + fixture("serial_mpi") +
                              " start_mpi open=" + fixture("loader_threads") +
                              " get_stuck_listing end_mpi_by_signal";
  CHECK(expect_as_alone("", program, command + "run --crash -- ").status == 0);
}

TEST_CASE("under run, MPI_Finalize in a signal handler does not call the heap") {
  const std::string setup = preload({fixture("closing_heap")});
  const std::string program = subject() + "open=" + fixture("serial_mpi") + ",now start_mpi ";
  CHECK(expect_as_alone(setup, program + "close_heap end_mpi_by_signal").status == 0);
  CHECK(run(setup, checked + program + "close_heap end_mpi").status == 9);
}

TEST_CASE("under run, a forked child can dlopen while its parent's thread was doing so") {
  CHECK(expect_as_alone("", with_habits + "fork_beside_dlopen").status == 0);
}

TEST_CASE("an overrun that glibc aborts for is not hidden by run") {
  const std::string build =
      "gcc -w -fno-builtin -xc - <<'end'\n"
      "#include <stdlib.h>\n#include <string.h>\n"
      "int main(int count, char** words) {\n"
      "  size_t size = atoi(words[1]);\n"
      "  char *first = malloc(size), *second = malloc(size);\n"
      "  memset(first, 'A', size + 24);\n  free(second);\n  free(first);\n}\n"
      "end\n"
      "each() { for size in 16 40 100 256 500 1000 2000 8000; do \"$@\" $size; echo $?; done; }\n";
  const std::string alone = run(build + "each ./a.out", ":").out;
  REQUIRE(contains(alone, "134"));
  const std::string prefix = command + GENERATE("run -- ", "run --crash -- ");
  CHECK(run(build + "each " + prefix + "./a.out", ":").out == alone);
}

TEST_CASE("under run, a C program starts with next to no heap in use") {
  const std::string build =
      "echo 'int main() { return mallinfo2().uordblks > 1000; }' | gcc -include malloc.h -xc -";
  CHECK(
      expect_as_alone(build, "./a.out", command + GENERATE("run -- ", "run --crash -- ")).status ==
      0);
}

TEST_CASE(
    "under run --crash, a handler with SA_ONSTACK has room on a thread without a signal stack") {
  const std::string setup = "export SIGNAL=" + std::to_string(GENERATE(SIGUSR1, SIGSEGV, SIGFPE));
  CHECK(expect_as_alone(setup, with_habits + "handle_with_large_frame", command + "run --crash -- ")
            .status == 0);
}

TEST_CASE("under run, a program can exit on a short stack") {
  CHECK(expect_as_alone("export STACK=6144", with_habits + "exit_on_short_stack").status == 0);
}

TEST_CASE("under run --crash, abort on a short stack is still abort") {
  const std::string steps = with_habits + "abort_on_short_stack";
  const outcome done = run_briefly("for STACK in $(seq 2048 384 12288); do export STACK\n" + steps +
                                       "; echo -n $?=\n" + command + "run --crash -- " + steps +
                                       "; echo $?\ndone | sort -u",
                                   "true");
  INFO(done);
  CHECK(done.out == "134=134\n");
  CHECK(contains(done.err, "hookcheck: crash["));
}

TEST_CASE("a handler that dangles in a process that is ending is no finding") {
  const std::string steps = "open=" + fixture("signal_setter") + " set_handler close exit";
  CHECK(expect_as_alone("", subject() + steps).status == 0);
}

TEST_CASE("the user's preload starts in the program, and not in the command") {
  const std::string prefix =
      GENERATE(command + "run -- ", command + "--format json run --guard -- ");
  CHECK(expect_as_alone(preload({fixture("profiler")}), "/bin/true", prefix).out == "in true\n");
  CHECK_FALSE(contains(run(preload({fixture("profiler")}), prefix + "env").out, "HOOKCHECK_="));
}

TEST_CASE("under run, a 32-bit child starts without a complaint") {
  const std::string build =
      "printf '.globl _start\\n_start: push $6\\ncall exit\\n' | as --32 -o small.o\n"
      "ld -m elf_i386 -dynamic-linker /lib/ld-linux.so.2 small.o /usr/lib32/libc.so.6 -o small";
  CHECK(expect_as_alone(build, "sh -c ./small", command + "run --guard --crash -- ").status == 6);
}

TEST_CASE("a program that sets its title does not spoil the settings") {
  const outcome done =
      run(late_finding + "export HOOKCHECK_OUTPUT=- HOOKCHECK_FORMAT=json PMI_RANK=7",
          checked + with_habits + deep_plugin + "set_title exit");
  INFO(done);
  const report made = done.only_report();
  CHECK(made.alarms() == words{"error split-heap"});
  CHECK(contains(made.find("split-heap").cures, "unset LD_PRELOAD"));
  CHECK(contains(made.json, "\"rank\":7"));

  const std::string twice = run(preload({mimalloc}), checked + with_habits + "set_title exit").err;
  CHECK(contains(twice, "error["));
  CHECK(twice.find("error[") == twice.rfind("error["));
}

TEST_CASE("a relative output path does not follow chdir") {
  const std::string program =
      GENERATE(checked + with_habits + deep_plugin + "enter_folder exit",
               checked + "sh -c " + shell_quote("cd folder; " + subject() + deep_plugin + "exit"),
               command + "run --crash -- " + with_habits + "enter_folder raise_abort");
  const outcome done = run("mkdir -p 100%/folder; cd 100%; export HOOKCHECK_OUTPUT=%r.txt\n(" +
                               late_finding + program + ")",
                           "find . -type f");
  CHECK(done.out == "./0.txt\n");
}

TEST_CASE("run never writes into a data file that has the number of a standard stream") {
  const auto [setup, ending, message] = GENERATE(table<std::string, std::string, std::string>(
      {{late_finding, deep_plugin + "exit", "error[split-heap]"},
       {"", "overrun_block", "error[overflow]"},
       {"", "raise_abort", "hookcheck: crash["}}));
  const std::string start =
      "(" + setup + command + (setup.empty() ? "run --guard --crash -- " : "run -- ") + with_habits;

  SECTION("the report goes where standard error was") {
    const outcome done =
        run(start + "write_data_as_error " + ending + " 2>>log)", "sh -c 'cat data; cat log >&2'");
    CHECK(done.out == "1 2 3\n");
    CHECK(contains(done.err, message));
  }
  SECTION("or nowhere, if it was closed from the start") {
    CHECK(run(start + "write_data_as_error " + ending + " 2>&-)", "cat data").out == "1 2 3\n");
  }
  SECTION("nor does it go to a file that has taken standard output") {
    CHECK(run("export HOOKCHECK_OUTPUT=-\n" + start + "write_data_as_output " + ending + ")",
              "cat data")
              .out == "1 2 3\n");
  }
  SECTION("a log that the program has made its standard error gets it") {
    CHECK(contains(run(start + "reopen_error " + ending + ")", "cat log").out, message));
  }
}

TEST_CASE("under run, a serial program finds no MPI") {
  const std::string build =
      "gcc -xc -fPIE -pie - <<'end'\n"
      "#include <dlfcn.h>\n"
      "int MPI_Init() __attribute__((weak));\n"
      "int main() { return !!MPI_Init + 2 * !!dlsym(0, \"MPI_Init\") + 4 * !!dlsym(0, "
      "\"shmem_init\"); }\n"
      "end";
  CHECK(expect_as_alone(build, "./a.out").status == 0);
}

TEST_CASE("under run, EZTrace traces a serial program", "[all]") {
  const outcome done =
      run(checked + "eztrace -t posixio /bin/true || exit", "find . -name '*.otf2'");
  INFO(done);
  CHECK(contains(done.out, ".otf2"));
}
