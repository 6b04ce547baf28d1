// What was written against release 0.1 keeps working, and what it saved keeps opening.

#include "../saved.hpp"

using namespace support;
using nlohmann::json;

namespace {

const std::string programs = build_root + "/tests/released/";
const std::string sources = source_root + "/tests/released/0.1/";
const std::string saved = sources + "saved/";
const std::string modules = source_root + "/bindings/";
const std::string library =
    " -L" + build_root + "/lib -lhookcheck -Wl,-rpath," + build_root + "/lib";
const std::string faulty = preload({mimalloc});

void expect(const outcome& done, int status, const std::string& printed) {
  INFO(done);
  CHECK(done.status == status);
  CHECK(done.out == printed);
}

}  // namespace

TEST_CASE("programs in C++, C and Fortran use every name, flag and variable") {
  const scratch folder;
  std::string program = programs + GENERATE("in_cpp", "in_c", "in_fortran");
  if (program == programs + "in_fortran") {
    program = folder.path + "/in_fortran";
    expect(run("", "gfortran " + modules + "hookcheck.f90 " + sources + "program.f90 -o " +
                       program + library),
           0, "");
  }
  expect(run("", program + " glibc jemalloc split-heap"), 0, "installed\nglibc\n");
  expect(run("export HOOKCHECK=off", program), 0, "");
  expect(run("", program + " --hookcheck=loud"), 2, "");
  for (const std::string mode : {"warn", "strict", "off"})
    CHECK(run("", program + " --hookcheck=" + mode).err.empty());
  for (const std::string mode : {"", "=only", "=report"})
    CHECK(contains(run("", program + " --hookcheck" + mode).err, "malloc is glibc"));
  CHECK(run("", program + " --hookcheck --hookcheck-format=json --hookcheck-output=-")
            .only_report()
            .ok);
  CHECK(run("HOOKCHECK=only HOOKCHECK_FORMAT=json HOOKCHECK_OUTPUT=%%%r.%h.%p " + program,
            "cat %0.$(uname -n).[0-9]*")
            .only_report()
            .ok);
  const std::string unguarded = faulty + "export HOOKCHECK_GUARD=off\n";
  const std::string only = program + " --hookcheck --hookcheck-format=text";
  CHECK(run(unguarded, only).status == 1);
  CHECK(run(unguarded + "export HOOKCHECK_IGNORE=misaligned-allocation", only).status == 0);
  CHECK(run(unguarded,
            only + " --hookcheck-ignore=split-heap,misaligned-allocation,"
                   "shadowed-allocator,dangling-hook,lost-events,displaced-hook,"
                   "patch-overrun,bypassed-cuda-hook,known-defect,legacy-mpi-heap,dead-hook")
            .status == 0);
}

TEST_CASE("the guard keeps its depths and macros") {
  for (const std::string depth : {"on", "thorough"}) {
    expect(run("export HOOKCHECK_GUARD=" + depth, programs + "in_cpp hookcheck-guard"), 0,
           "installed\nhookcheck-guard\n");
  }
  expect(run("export HOOKCHECK_GUARD=off", programs + "in_cpp"), 0, "installed\nunguarded\n");
  expect(run(faulty, programs + "compiled_out mimalloc misaligned-allocation hookcheck-guard"), 0,
         "installed\nmimalloc\nmisaligned-allocation\nunguarded\n");
  CHECK(contains(run("", programs + "in_cpp crash").err, "hookcheck: crash[unrelated]"));
}

TEST_CASE("the matchers for Catch2 know every finding") {
  CHECK(contains(run("", programs + "matchers").out, "All tests passed (13 assertions"));
}

TEST_CASE("jobs in C++, C and Fortran get one answer") {
  const scratch folder;
  std::string program = programs + GENERATE("job_in_cpp", "job_in_c", "job_in_fortran");
  if (program == programs + "job_in_fortran") {
    program = folder.path + "/job";
    expect(run("", "mpif90.openmpi " + modules + "hookcheck{,_mpi}.f90 " + sources + "job.f90 -o " +
                       program + library),
           0, "");
  }
  const std::string launcher = open_mpirun + " --mca btl self,vader -n 2";
  expect(run("", program, launcher), 0, "code -1\ncode -1\n");
  const outcome done =
      run("[ $OMPI_COMM_WORLD_RANK = 1 ] && " + faulty, program + " --hookcheck=strict", launcher);
  expect(done, 0, "code 1\ncode 1\n");
  CHECK(contains(done.err, "where: rank 1 on "));
}

TEST_CASE("the command keeps its subcommands and flags") {
  CHECK(run("", command + "--version").out.rfind("hookcheck ", 0) == 0);
  CHECK(run("", command + "--format=json").only_report().ok);
  CHECK(run(faulty, command + "inspect --format=text").status == 1);
  const outcome ran = run("export HOOKCHECK=report HOOKCHECK_OUTPUT=-",
                          command + "run --guard --crash --format=json -- /bin/false");
  CHECK(ran.status == 1);
  CHECK(ran.only_report().state("hookcheck-guard") == "live");
  CHECK(json::parse(run("", command + "explain --format=json split-heap").out).at("id") ==
        "split-heap");
  CHECK(run("", command + "show - <" + saved + "healthy.json").status == 0);
  CHECK(contains(run("", command + "triage - <" + saved + "crash_null.txt").out, "1 crash in"));
}

TEST_CASE("show opens a saved inspection or job whole") {
  expect_shown_whole(saved + GENERATE("healthy", "two_allocators", "lost_events", "job", "shown") +
                     ".json");
}

TEST_CASE("triage opens the handler's report, as JSON and as text") {
  expect_triaged_whole(saved + "crash_" +
                       GENERATE("null", "double_free", "recursion", "damage", "hook"));
}
