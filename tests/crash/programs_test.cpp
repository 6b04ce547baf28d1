// Real crashes under real libraries and tools: what `triage` makes of their output, and that the
// handler says the same.
#include "../mpi/stacks.hpp"
#include "verdicts.hpp"

using namespace support;

namespace {

const std::string with_run = command + "run --crash -- ";

/// Runs `program` behind `run --crash`, whose report goes to a file. So `triage` sees only what
/// `producer` printed, which must still be there.
crash expect_agreement(const std::string& setup, const std::string& program,
                       const std::string& launcher, const std::string& producer) {
  const scratch folder;
  const outcome done =
      run(setup + "\nexport HOOKCHECK_FORMAT=json HOOKCHECK_OUTPUT=" + folder.path + "/report",
          program, launcher);
  INFO(done);
  CHECK(done.status != 0);
  crash logged = only_crash(done.out + done.err);
  CHECK(contains(logged.printed_by, producer));

  const std::string reports = read_file(folder.path + "/report");
  const std::size_t start = reports.find("{\"schema\":1,\"crashes\"");
  REQUIRE(start != std::string::npos);
  const std::string report = reports.substr(start, reports.find('\n', start) - start);
  const crash own = crashes_in(report).at(0);
  CHECK(own.verdict == logged.verdict);
  CHECK(own.layer == logged.layer);
  CHECK(brief({only_crash(report)}) == brief({own}));
  return logged;
}

crash expect_agreement(const stack& mpi, const std::string& steps, const std::string& producer) {
  return expect_agreement(mpi.setup, with_run + mpi.program + "mpi_init " + bugs + steps,
                          mpi.launcher, producer);
}

crash triage_of(const std::string& setup, const std::string& program,
                const std::string& launcher = "") {
  const outcome done = run(setup, "bash -c " + shell_quote("exec " + program + " 2>&1"), launcher);
  return only_crash(done.out + done.err);
}

/// Where Open MPI is linked with UCX, that would take the signals first.
stack with_own_backtrace(stack mpi) {
  mpi.setup += "export UCX_ERROR_SIGNALS=\n";
  return mpi;
}

}  // namespace

TEST_CASE("under Open MPI its backtrace still comes, and agrees") {
  const stack mpi = with_own_backtrace(
      GENERATE(by_tier<stack>({debian_open_mpi("pml=ob1", "1")}, {open_mpi_3("1")})));
  CHECK(brief({expect_agreement(mpi, "write_to_null", "Open MPI")}) ==
        words{"unrelated - write_to_null"});
  CHECK(expect_agreement(mpi, "free_wild_pointer", "Open MPI").verdict == "heap-corruption");
}

TEST_CASE("a program that installs the handler after MPI_Init keeps Open MPI's backtrace") {
  const stack mpi = with_own_backtrace(debian_open_mpi("pml=ob1", "1"));
  const crash told = triage_of(
      mpi.setup, mpi.program + "mpi_init " + bugs + handler + "write_to_null", mpi.launcher);
  CHECK(told.printed_by == words{"hookcheck", "Open MPI"});
  CHECK(told.count == 1);
}

TEST_CASE("many ranks that crash at once come out as one crash") {
  stack mpi = GENERATE(debian_open_mpi("pml=ob1", "6"), mpich("6"));
  const bool is_tagged = GENERATE(false, true);
  if (is_tagged)
    mpi.launcher += contains(mpi.launcher, "mpich") ? " -prepend-rank" : " --tag-output";
  // The shell outlives its rank, or the launcher would end the others before they have printed.
  const outcome done =
      run(mpi.setup,
          "bash -c " + shell_quote(mpi.program + "mpi_init " + bugs + "write_to_null; sleep 3"),
          mpi.launcher);
  INFO(done);
  const std::vector<crash> crashes = triage(done.err);
  REQUIRE(!crashes.empty());
  for (const crash& each : crashes) CHECK(each.verdict == "unrelated");
  if (!is_tagged)
    return;  // nothing then says whose line is whose, and the counts depend on the mixing
  CHECK(brief(crashes) == words{"unrelated - write_to_null"});
  CHECK(crashes[0].count > 1);
}

TEST_CASE("a crash under OPAL's patcher is the hook's, and goes with the patcher") {
  const stack mpi = debian_open_mpi(with_pml_ucx, "1");
  const crash told = expect_agreement(mpi, "listen_to_opal_badly unmap", "UCX");
  CHECK(told.verdict + " " + told.layer == "hook-layer opal-patcher");
  CHECK(run(mpi.setup + told.next.back(),
            mpi.program + "mpi_init " + bugs + "listen_to_opal_badly unmap mpi_finalize",
            mpi.launcher)
            .status == 0);
}

TEST_CASE("a crash in an MPI component says how to leave that out") {
  stack mpi = debian_open_mpi("pml=ob1");
  const std::string program =
      mpi.program + "mpi_init open=" + fixture("mpi_bugs") + " send_from_nowhere";
  const crash told = triage_of(mpi.setup, program, mpi.launcher);
  CHECK(told.verdict == "unrelated");
  CHECK(told.cause == "mpi-component");
  const std::string name = by_release("vader", "sm");
  CHECK(contains(told.summary, "btl/" + name));
  const std::string open = mpi.program + "mpi_init mpi_finalize";
  mpi.setup += "export OMPI_MCA_btl_base_verbose=10\n";
  CHECK(contains(run(mpi.setup, open, mpi.launcher).err, "component " + name));
  // Of the others only TCP is safe on any machine.
  const outcome without =
      run(mpi.setup + told.next.at(0) + "\nOMPI_MCA_btl=$OMPI_MCA_btl,ofi,uct,openib", open,
          mpi.launcher);
  CHECK(without.status == 0);
  CHECK_FALSE(contains(without.err, "component " + name));
}

TEST_CASE("at a time limit, the healthy ranks leave the damaged one time to report") {
  const stack mpi = GENERATE(debian_open_mpi("pml=ob1"), mpich());
  const scratch folder;
  // After a SIGTERM the mpirun of Open MPI 5 passes on no output, and kills the ranks within a
  // quarter of a second, which a symboliser may not keep.
  const std::string rank = mpi.setup + by_release("", "exec 2>>errors; PATH=/nowhere\n") +
                           "((${OMPI_COMM_WORLD_RANK:-$PMI_RANK})) && bug=overrun_slightly\nexec " +
                           command + "run --guard --crash -- " + mpi.program + "mpi_init " + bugs +
                           "$bug say_done wait_for_ever";
  const outcome done = run("cd " + folder.path,
                           "bash -c " + shell_quote(mpi.launcher + " bash -c " + shell_quote(rank) +
                                                    " >log 2>&1 &\n"
                                                    "until [[ $(cat * | grep -c done) == 2 ]]; do "
                                                    "sleep 0.05; done; kill $!; wait; cat *"));
  INFO(done);
  CHECK(contains(done.out, "hookcheck: error[overflow]"));
  CHECK(contains(done.out, "rank 1 on "));
  CHECK_FALSE(contains(done.out, "rank 0 on "));
}

TEST_CASE("a launcher that dies is named as the one") {
  // The launcher of Open MPI 5 prints no backtrace of its own.
  const outcome done = run("", subject() + bugs + "crash_launcher",
                           by_release("", with_run) + open_mpirun + " -n 1");
  CHECK(contains(only_crash(done.err).summary, "the launcher itself died"));
}

TEST_CASE("under UCX, old and new, libucs is a bystander") {
  const std::string library = GENERATE(by_tier(
      {libucs}, {conda + "/ucx-1.9/lib/libucs.so.0", conda + "/openmpi-5/lib/libucs.so.0"}));
  const std::string program = GENERATE(with_run + subject() + bugs, subject() + bugs + handler);
  const crash told = expect_agreement(preload({library}) + "export UCX_HANDLE_ERRORS=bt",
                                      program + "write_to_null", "", "UCX");
  CHECK(brief({told}) == words{"unrelated - write_to_null"});
  CHECK(told.bystanders == words{"libucs.so.0 is only the signal handler"});
}

TEST_CASE("UCX may take the signal after the handler has it") {
  const crash told = expect_agreement(
      "", subject() + bugs + handler + "open=" + libucs + " write_to_null", "", "UCX");
  CHECK(told.function == "write_to_null");
}

TEST_CASE("under MPICH a crash in UCM's hook is the hook's, and goes with the hook") {
  const stack mpi = mpich("1");
  const crash told = expect_agreement(mpi, "listen_to_ucm_badly unmap", "UCX");
  CHECK(told.verdict + " " + told.layer == "hook-layer ucm");
  CHECK(run(mpi.setup + told.next.back(),
            mpi.program + "mpi_init " + bugs + "listen_to_ucm_badly unmap mpi_finalize",
            mpi.launcher)
            .status == 0);
}

TEST_CASE("a block from glibc that reaches UCM's allocator is a crash of the hook layer", "[all]") {
  const crash told = expect_agreement(
      "export UCX_MEM_MMAP_HOOK_MODE=reloc UCX_HANDLE_ERRORS=bt",
      with_run + subject() + "open=" + fixture("ucx_1_22_cache") + " start_ucx_cache work", "",
      "UCX");
  CHECK(told.verdict + " " + told.layer == "hook-layer ucm");
}

TEST_CASE("a crash in OPAL's ptmalloc2 leads with the program's bug, and its first step finds that",
          "[all]") {
  const char* real = std::getenv("HOOKCHECK_OPENMPI_1");
  const std::string library =
      real != nullptr ? std::string{real} + "/lib/libmpi.so" : fixture("old_ptmalloc2_stand_in");
  const std::string program = "env OMPI_MCA_mpi_leave_pinned=1 LD_PRELOAD=" + library + " " +
                              subject("glibc_2_17") + "open=" + build_root +
                              "/tests/crash/libold_bugs.so open=" + build_root +
                              "/tests/crash/libold_crash_handler.so install ";
  const crash told = triage_of("", program + "free_wild_pointer");
  CHECK(told.verdict + " " + told.layer == "hook-layer opal-ptmalloc2");
  CHECK(told.summary.rfind("the likeliest cause is the program's own overrun or double free", 0) ==
        0);
  CHECK(told.next.at(0).rfind("hookcheck run --guard --crash -- ", 0) == 0);
}

TEST_CASE("old glibc's own backtrace is read, and the handler runs there", "[all]") {
  const std::string program = subject(GENERATE("glibc_2_17", "glibc_2_12")) + "open=" + build_root +
                              "/tests/crash/libold_bugs.so open=" + build_root +
                              "/tests/crash/libold_crash_handler.so install free_twice";
  const crash told = expect_agreement("export LIBC_FATAL_STDERR_=1", program, "", "message");
  CHECK(told.verdict + " " + told.layer == "heap-corruption glibc");
}

TEST_CASE("gfortran's backtrace still comes, and agrees") {
  const std::string build =
      "gfortran -g " + source_root + "/tests/crash/bugs.f90 " + GENERATE("", "-static-libgfortran");
  CHECK(brief({expect_agreement(build, with_run + "./a.out null", "", "gfortran")}) ==
        words{"unrelated - write_to_null_"});
  CHECK(expect_agreement(build, with_run + "./a.out overrun", "", "gfortran").verdict ==
        "heap-corruption");
  CHECK(triage_of(build, with_run + "./a.out overrun").printed_by ==
        words{"hookcheck", "gfortran"});
}

TEST_CASE("the first step for a broken heap names the faulty block") {
  const std::string build =
      "gfortran -g " + source_root + "/tests/crash/bugs.f90; PATH=" + build_root + "/bin:$PATH";
  const outcome found =
      run(build, crashes_in(run(build + "\nexport HOOKCHECK_OUTPUT=-",
                                command + "run --crash --format=json -- ./a.out overrun")
                                .out)
                     .at(0)
                     .next.at(0));
  CHECK(contains(found.err, "hookcheck: error["));
  CHECK(contains(found.err, "allocated: overrun"));
}

TEST_CASE("gdb's backtraces are read, of the thread that had the signal") {
  const auto under_gdb = [](const std::string& commands, const std::string& steps) {
    return "gdb -batch " + commands + " --args " + subject() + bugs + steps;
  };
  CHECK(triage_of("", under_gdb("-ex run -ex bt", "free_twice")).verdict == "heap-corruption");
  CHECK(triage_of("", under_gdb("-ex run", "write_to_null")).function == "write_to_null");
  CHECK(brief({triage_of("", under_gdb("-ex run -ex 'thread apply all bt full'",
                                       "start_busy_threads fault_on_thread"))}) ==
        words{"unrelated - write_to_null"});
  CHECK(triage_of(
            "", under_gdb("-ex run -ex bt", "open=" + libucs + ",global listen_to_ucm_badly unmap"))
            .layer == "ucm");
  const std::string recursion = subject() + bugs + "recurse";
  const std::string small_stack =
      "gdb -batch -ex 'set exec-wrapper prlimit --stack=200000' -ex run -ex ";
  CHECK(triage_of("", small_stack + "bt --args " + recursion).cause == "stack-overflow");
  CHECK(contains(triage_of("", small_stack + "'bt 30' --args " + recursion).missing,
                 "whether the stack overflowed"));
  CHECK(triage(run("", under_gdb(
                           "-ex 'set breakpoint pending on' -ex 'break make_field' -ex run -ex bt",
                           "overrun_slightly"))
                   .out)
            .empty());
}

TEST_CASE("a core file is named as one, with the line that reads it") {
  const scratch folder;
  const std::string here = "cd " + folder.path + "; PATH=" + build_root + "/bin:$PATH";
  run(here, "gdb -batch -ex run -ex 'gcore core' --args " + subject() + bugs + "free_wild_pointer");
  const outcome refused = run(here, "hookcheck triage core");
  CHECK(refused.status == 2);
  REQUIRE(contains(refused.err, "this is a core file"));
  std::string line = refused.err.substr(refused.err.find("gdb"));
  const outcome read = run(here, line.replace(line.find("PROGRAM"), 7, subject()));
  CHECK(contains(read.out, "hookcheck: crash[heap-corruption]"));
  CHECK(contains(read.out, "1 crash in"));
}

TEST_CASE("Valgrind's errors are read") {
  const std::string program = "valgrind --leak-check=full " + subject() + bugs;
  CHECK(brief({expect_agreement("", program + handler + "write_to_null", "", "Valgrind")}) ==
        words{"unrelated - write_to_null"});
  const crash told =
      triage_of("", program + GENERATE("free_twice", "overrun_slightly", "use_freed_block"));
  CHECK(told.verdict + " " + told.layer == "heap-corruption valgrind");
}

TEST_CASE("AddressSanitizer's reports are read, and its leaks are no crash") {
  const std::string program = subject("asan") + "open=" + fixture("sanitized_bugs") + " ";
  CHECK(brief({expect_agreement("", "setarch -R " + with_run + program + "write_to_null", "",
                                "sanitizer")}) == words{"unrelated - write_to_null"});
  for (const char* step : {"free_twice", "overrun_slightly", "use_freed_block"}) {
    const crash told = triage_of("", "setarch -R " + program + step);
    CHECK(told.verdict + " " + told.layer == "heap-corruption asan");
  }
  CHECK(triage_of("", "setarch -R " + program + "recurse").cause == "stack-overflow");
  const outcome leaks = run("", "setarch -R " + program + "leak exit");
  CHECK(contains(leaks.err, "LeakSanitizer"));
  CHECK(triage(leaks.err).empty());
  CHECK(triage_of(preload({jemalloc}), program).verdict == "hook-layer");
}

TEST_CASE("ThreadSanitizer's report of a fault is read, and agrees") {
  const crash told = expect_agreement(
      "", "setarch -R " + with_run + subject("tsan") + bugs + "write_to_null", "", "sanitizer");
  CHECK(brief({told}) == words{"unrelated - write_to_null"});
}

TEST_CASE("Python's faulthandler still prints, and its account joins the handler's") {
  const std::string python =
      "/usr/bin/python3 -X faulthandler -c 'import ctypes; ctypes.string_at(0)'";
  CHECK(
      contains(expect_agreement("", with_run + python, "", "Python").fault, "ctypes/__init__.py:"));
  const crash both = triage_of("", with_run + python);
  CHECK(contains(both.fault, "_ctypes"));
  CHECK(contains(both.evidence, "Python was at "));
}

TEST_CASE("triage and show keep a violation's stacks, and give equal ones once") {
  const scratch folder;
  const std::string here = "cd " + folder.path;
  const std::string guarded = command + "run --guard --format=json -- " + subject() + bugs;
  const std::string to_file = here + "; export HOOKCHECK_OUTPUT=saved";
  std::string log;
  for (const char* step : {"overrun_slightly", "overrun_slightly", "free_twice"})
    log += run(to_file, guarded + step).err;
  const outcome shown = run(here, command + "show --format=json saved");
  INFO(log << shown);
  CHECK(shown.status == 1);
  CHECK(contains(run(here, command + "show saved").out, "make_field"));
  const std::string saved = read_file(folder.path + "/saved");
  for (const std::vector<crash>& found : {triage(log), triage(saved), crashes_in(shown.out)}) {
    REQUIRE(found.size() == 2);
    CHECK(found[0].count == 2);
    CHECK(contains(found[0].summary, "error[overflow]"));
    CHECK(contains(found[0].guard, "allocated: make_field"));
    CHECK(contains(found[0].guard, "overrun_slightly"));
    CHECK(contains(found[0].next, "--watch="));
    CHECK(contains(found[1].guard, "freed: free_twice"));
  }
}

TEST_CASE("triage finds source lines in the binary that crashed, and in no other") {
  const scratch folder;
  const std::string here = "cd " + folder.path + "\n";
  const std::string build = "gcc -g -Wl,--build-id lost.c -o lost";
  const std::string flags = GENERATE("--crash", "--crash --format=json", "--guard --format=json");
  const outcome built = run(here +
                                "printf '%s\\n' '#include <stdlib.h>' 'int main(void) {' "
                                "'  char* p = malloc(8); free(p); free(p);' '}' >lost.c",
                            build + " -w");
  REQUIRE(built.status == 0);
  // With no symboliser on the path, as on many compute nodes.
  run(here, "env PATH=/nowhere HOOKCHECK_OUTPUT=log " + command + "run " + flags + " -- ./lost");
  const std::string log = read_file(folder.path + "/log");
  INFO(log);
  REQUIRE_FALSE(contains(log, "lost.c"));
  CHECK(contains(run(here, command + "triage log").out, "main at lost.c:3"));
  const outcome rebuilt =
      run(here + "sed -i '2a srand(1);' lost.c; " + build + " -w", command + "triage log");
  CHECK(contains(rebuilt.out, "crash[heap-corruption]"));
  CHECK_FALSE(contains(rebuilt.out, "lost.c"));
  CHECK(run(here + "rm lost; mkfifo lost", command + "triage log").status == 0);
}

TEST_CASE("the step for a crash in the launcher's mapper leaves that out") {
  const crash told = only_crash(
      "Program received signal SIGSEGV, Segmentation fault.\n" +
      by_release(
          "#0  0x00007f0000001010 in seq_map () from /usr/lib/openmpi/mca_rmaps_seq.so\n"
          "#1  0x00007f0000002020 in orte_rmaps_base_map_job () from /usr/lib/libopen-rte.so.40\n",
          "#0  0x00007f0000001010 in prte_rmaps_seq_map () from /usr/lib/libprrte.so.3\n"
          "#1  0x00007f0000002020 in prte_rmaps_base_map_job () from /usr/lib/libprrte.so.3\n"));
  CHECK(contains(told.summary, "the launcher itself died"));
  const std::string launch = open_mpirun + " --mca rmaps_base_verbose 10 -n 1 true";
  CHECK(contains(run("", launch).err, "component seq"));
  const outcome without = run(told.next.at(0), launch);
  CHECK(without.status == 0);
  CHECK_FALSE(contains(without.err, "component seq"));
}

TEST_CASE("Ruby's report and the JVM's are read, and none of their tables is a backtrace",
          "[all]") {
  const std::string java =
      "echo 'class C { public static void main(String[] a) throws Exception { var f = "
      "sun.misc.Unsafe.class.getDeclaredField(\"theUnsafe\"); f.setAccessible(true); "
      "((sun.misc.Unsafe) f.get(null)).freeMemory(0x7000123450L); } }' >C.java\n"
      "java -Xmx64m -XX:ErrorFile=report C.java || true";
  for (const crash& told : {only_crash(run(java, "cat report").out),
                            triage_of("", "ruby -rfiddle -e 'Fiddle.free(0x7000123450)'")})
    CHECK(told.verdict + " " + told.layer + " " + told.signal == "heap-corruption glibc SIGSEGV");
}
