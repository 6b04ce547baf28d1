// `hookcheck run`, on programs that know nothing of it.
#include <unistd.h>

#include "../mpi/stacks.hpp"

using namespace support;

namespace {

const std::string checked = command + "run -- ";
const std::string guarded = command + "run --guard -- ";

bool has_once(const std::string& whole, const std::string& part) {
  return contains(whole, part) && whole.find(part) == whole.rfind(part);
}

}  // namespace

TEST_CASE("run leaves streams, arguments, signals and the exit status alone") {
  const std::string prefix = GENERATE(checked, guarded);
  const outcome done = run("echo typed >in",
                           prefix + "sh -c 'cat; echo \"$@\"; exit 7' - --help -- --hookcheck <in");
  CHECK(done.status == 7);
  CHECK(done.out == "typed\n--help -- --hookcheck\n");
  CHECK(done.err.empty());
  CHECK(run("", prefix + "sh -c 'kill -TERM $$'").status == 128 + 15);
  const std::string signals = "grep -E '^Sig(Blk|Ign|Cgt)' /proc/self/status";
  CHECK(run("", prefix + signals).out == run("", signals).out);
}

TEST_CASE("run changes no route, and keeps the user's preloads in order") {
  const std::string setup = preload({tcmalloc, jemalloc});
  const report alone = expect_silence(setup, subject() + "check");
  const report under = expect_silence(setup, checked + subject() + "check");
  REQUIRE(under.routes.size() == alone.routes.size());
  for (const route& way : alone.routes) CHECK(under.hops(way.entry_point) == way.hops);
  CHECK(run(setup, checked + "printenv LD_PRELOAD").out.rfind(tcmalloc + ":" + jemalloc + ":", 0) ==
        0);
  CHECK(contains(expect_silence(setup, guarded + subject() + "check work").allocator,
                 "tcmalloc " + by_release("2.10", "2.16")));
}

TEST_CASE("run follows a script, and prints each finding once") {
  const std::string script = "printf '#!/bin/bash\\nls\\n%s\\n' " +
                             shell_quote(subject() + "open=" + fixture("plugin") + ",deep exit") +
                             " >launch; chmod +x launch\n";
  const outcome done = run(script + preload({mimalloc}), checked + "./launch");
  INFO(done);
  CHECK(done.status == 0);
  CHECK(has_once(done.err, "error[misaligned-allocation]"));
  CHECK(has_once(done.err, "error[split-heap]"));
  CHECK_FALSE(contains(done.err, "libhookcheck"));
}

TEST_CASE("run prints JSON, and the full report on request") {
  CHECK(run(preload({mimalloc}), command + "run --format=json -- true 2>&1")
            .only_report()
            .has("misaligned-allocation"));
  CHECK(has_once(run("export HOOKCHECK=report", checked + "true").err, "malloc is glibc"));
}

TEST_CASE("run says when it cannot get in, and runs the program all the same") {
  const outcome done = run("", checked + subject("static") + "work");
  CHECK(done.status == 0);
  CHECK(contains(done.err, "it is statically linked"));
  if (geteuid() == 0) {
    CHECK(contains(run("cp /bin/true t; chown nobody t; chmod u+s t", checked + "./t").err,
                   "it is set-uid"));
  }
}

TEST_CASE("run does not stop a program that has AddressSanitizer") {
  const outcome done = run("", "setarch -R " + checked + subject("asan") + "work");
  CHECK(done.status == 0);
  CHECK(done.err.empty());
}

TEST_CASE("run finds lost events in a program that was built without hookcheck") {
  const stack mpi = debian_open_mpi("pml=^cm osc=^ucx", "1");
  const std::string job = checked + build_root + "/tests/command/unmodified_job";
  const outcome done = run(mpi.setup, job, mpi.launcher);
  INFO(done);
  CHECK(done.status == 3);
  CHECK(has_once(done.err, "error[lost-events]"));
  REQUIRE(contains(done.err, "cure:  export OMPI_MCA_memory=^patcher\n"));
  const outcome cured = run(mpi.setup + "export OMPI_MCA_memory=^patcher", job, mpi.launcher);
  CHECK(cured.status == 0);
  CHECK(cured.err.empty());
}

TEST_CASE("run looks right after MPI starts from Fortran and from Python") {
  const stack mpi = debian_open_mpi(with_pml_ucx, "1");
  const std::string program = GENERATE("./a.out", "/usr/bin/python3 -c 'from mpi4py import MPI'");
  const outcome done = run(mpi.setup +
                               "echo 'use mpi; call MPI_Init(i); call MPI_Finalize(i); end' "
                               ">a.f90; mpif90.openmpi a.f90\n"
                               "export HOOKCHECK=report",
                           checked + program, mpi.launcher);
  INFO(done);
  CHECK(done.status == 0);
  CHECK(contains(done.err, by_release("opal-patcher 4.1.4 (live)", " 5.0.7 (live)")));
}

TEST_CASE("hpcc and an mpi4py script give the same results under run") {
  const stack mpi = debian_open_mpi("");
  const std::string script =
      "from mpi4py import MPI; w = MPI.COMM_WORLD; s = "
      "w.gather(sum(w.allgather(list(range(9999)))[1])); w.rank or print(s)";
  const std::string hpcc_input =
      "sed -e '6s/^[0-9]*/200/' -e '11s/^[0-9]*/1/' /usr/share/doc/hpcc/examples/_hpccinf.txt "
      ">in$$; mv in$$ hpccinf.txt\n";
  std::string expected;
  for (const std::string& prefix : {std::string{}, checked, guarded}) {
    const outcome python =
        run(mpi.setup, prefix + "/usr/bin/python3 -c " + shell_quote(script), mpi.launcher);
    CHECK(python.out == "[49985001, 49985001]\n");
    CHECK(python.err.empty());
    const outcome hpcc = run(
        mpi.setup + hpcc_input + prefix + "hpcc || exit; [ $OMPI_COMM_WORLD_RANK = 0 ] || exit 0",
        "grep -E "
        "'^(Success|HPL_[RAXB]norm.|MPIRandomAccess_Errors|MPIFFT_maxErr|PTRANS_residual)=' "
        "hpccoutf.txt",
        mpi.launcher);
    INFO(hpcc);
    if (prefix.empty()) expected = hpcc.out;
    CHECK(contains(hpcc.out, "Success=1"));
    CHECK(hpcc.out == expected);
    CHECK(hpcc.err.empty());
  }
}

TEST_CASE("run --guard names the overrun of a Fortran automatic array") {
  const std::string build = "gfortran " + source_root + "/examples/overrun.f90 -o overrun";
  const outcome done = run(build, guarded + "./overrun");
  CHECK(done.status == 128 + 6);
  CHECK(contains(done.err, "hookcheck: error[overflow]"));
  CHECK(contains(done.err, "8000"));
  CHECK(contains(run(build, "./overrun").out, "finished"));
}

TEST_CASE("the archive runs on glibc 2.12, wherever it is unpacked", "[all]") {
  const std::string prefix = conda + "/glibc-2.12";
  const std::string libraries = prefix + "/x86_64-conda-linux-gnu/sysroot/lib64";
  // Its shared runtime libraries are built for a later glibc.
  const std::string fortran =
      "cp $(find " + prefix + " -name libquadmath.a | head -1) .; " + prefix +
      "/bin/x86_64-conda-linux-gnu-gfortran -L. -static-libgfortran -static-libgcc "
      "-Wl,--dynamic-linker=" +
      libraries + "/ld-linux-x86-64.so.2 -Wl,-rpath," + libraries + " -Wl,--disable-new-dtags ";
  const std::string unpack = "tar xf " + build_root + "/hookcheck-*.tar.gz; mv hookcheck-* here\n";
  const std::string old_command = libraries + "/ld-linux-x86-64.so.2 --library-path " + libraries +
                                  " here/lib/hookcheck/hookcheck-main ";

  CHECK(contains(run(unpack, old_command).out, "malloc is glibc 2.12"));
  const outcome done =
      run(unpack + fortran + source_root + "/examples/overrun.f90; export HOOKCHECK=report",
          old_command + "run --guard -- ./a.out");
  INFO(done);
  CHECK(contains(done.err, "malloc is glibc 2.12"));
  CHECK(contains(done.err, "hookcheck: error[overflow]"));
  const outcome linked =
      run(unpack + fortran + "here/include/hookcheck/hookcheck.f90 " + source_root +
              "/examples/self_check.f90 -Lhere/lib -lhookcheck -Wl,-rpath,$PWD/here/lib",
          "./a.out --hookcheck=report");
  INFO(linked);
  CHECK(linked.status == 0);
  CHECK(contains(linked.err, "malloc is glibc 2.12"));
}

TEST_CASE("run --guard does no harm to a program with allocation functions of its own") {
  const std::string awkward = build_root + "/tests/command/awkward_";
  const std::string program =
      GENERATE_COPY(awkward + "PLAIN", awkward + "OWN_NEW", awkward + "OWN_MALLOC",
                    subject("with_jemalloc") + "work exit");
  const outcome done = run("", guarded + program);
  INFO(done);
  CHECK(done.status == 0);
  CHECK(contains(done.err, "it has its own malloc") ==
        (contains(program, "OWN_MALLOC") || contains(program, "jemalloc")));
  CHECK(done.err.find('\n') == done.err.rfind('\n'));
}

TEST_CASE("run --guard guards new and delete, and says when a sanitizer is in its way") {
  CHECK(expect_silence("", guarded + subject() + "work check").hops("_ZdlPvm") ==
        "symbol:hookcheck-guard");
  const outcome mixed =
      run("echo 'int main() { delete new int[4]; }' | g++ -w -xc++ -", guarded + "./a.out");
  CHECK(contains(mixed.err, "error[mismatched-free]"));
  const outcome done =
      run("", "setarch -R " + guarded + subject(GENERATE("asan", "tsan")) + "work");
  CHECK(done.status == 0);
  CHECK(contains(done.err, "it runs without the guard"));
}

TEST_CASE("run keeps its preloads under a Valgrind that follows it") {
  const outcome done =
      run("", "valgrind -q --tool=none --trace-children=yes " + guarded + "cat /proc/self/maps");
  INFO(done);
  CHECK(contains(done.out, "libhookcheck-guard.so"));
}
