// One report for a whole job, through the MPI example.
#include "stacks.hpp"

using namespace support;

namespace {

/// Runs the example on every rank, after `odd` on rank 3 alone, and prints each rank's exit status.
outcome run_job(const stack& mpi, const std::string& flags, const std::string& odd = ":") {
  const std::string library = mpi.program.substr(mpi.program.rfind('/') + 1);
  return run(mpi.setup,
             "bash -c " + shell_quote("if [ ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} = 3 ]; then " + odd +
                                      "\nfi; " + build_root + "/tests/mpi/example_" + library +
                                      flags + " $FLAGS; echo status $?"),
             mpi.launcher);
}

std::size_t count(const std::string& whole, const std::string& part) {
  std::size_t found = 0;
  for (std::size_t at = 0; (at = whole.find(part, at)) != std::string::npos; ++at) ++found;
  return found;
}

}  // namespace

TEST_CASE("a healthy job is silent and goes on") {
  const outcome done =
      run_job(GENERATE(by_tier<stack>({debian_open_mpi(with_pml_ucx, "4"), mpich("4")},
                                      {open_mpi_5("", "4")})),
              "");
  INFO(done);
  CHECK_FALSE(contains(done.err, "hookcheck"));
  CHECK(count(done.out, "starts its work") == 4);
}

TEST_CASE("eight ranks with a faulty allocator on one print one report, which names that rank") {
  const stack mpi = GENERATE(debian_open_mpi("", "8"), mpich("8"));
  const std::string mode = GENERATE("warn", "strict");
  const outcome done = run_job(mpi, "--hookcheck=" + mode, preload({mimalloc}));
  INFO(done);
  CHECK(count(done.err, "error[misaligned-allocation]") == 1);
  CHECK(count(done.err, "1 error, 0 warnings") == 1);
  CHECK(contains(done.err, "where: rank 3 on "));
  CHECK(contains(done.err, "hookcheck: ranks 0-2, 4-7 on "));
  CHECK(contains(done.err, "has:   mimalloc 2.0.9 (live)"));
  CHECK(count(done.err, "before MPI_Init") == (mode == "strict" ? 1 : 0));
  CHECK(count(done.out, mode == "strict" ? "status 1" : "status 0") == 8);
}

TEST_CASE("equal findings are grouped in the job's JSON") {
  const scratch folder;
  stack mpi = debian_open_mpi("", "4");
  mpi.setup += "export HOOKCHECK_FORMAT=json HOOKCHECK_OUTPUT=" + folder.path + "/job\n" +
               preload({mimalloc});
  run_job(mpi, "", preload({mimalloc, tcmalloc}));
  const report made = outcome{0, "", read_file(folder.path + "/job"), ""}.only_report();
  CHECK(contains(made.find("misaligned-allocation").where, "ranks 0-3 on "));
  CHECK(contains(made.find("shadowed-allocator").where, "rank 3 on "));
  CHECK(contains(made.json, "\"job\":{\"size\":4,"));
}

TEST_CASE("ranks with mixed settings all join, and all get one exit code") {
  const auto [flags, odd, status, printed] =
      GENERATE(table<std::string, std::string, std::string, std::string>({
          {"", "FLAGS=--hookcheck=loud", "status 2", "bad flag"},
          {"--hookcheck", "FLAGS=--hookcheck=off", "status 0", "unchecked: everything (rank 3 on "},
          {"--hookcheck=off", "FLAGS=--hookcheck=strict; " + preload({mimalloc}), "status 1",
           "where: rank 3 on "},
          {"--hookcheck=strict", "FLAGS=--hookcheck=warn; " + preload({mimalloc}), "status 1",
           "where: rank 3 on "},
          {"--hookcheck=off", preload({mimalloc}), "status 0", ""},
      }));
  const outcome done = run_job(debian_open_mpi("", "4"), flags, odd);
  INFO(done);
  CHECK(count(done.out, status) == 4);
  CHECK((printed.empty() ? done.err.empty() : contains(done.err, printed)));
}

TEST_CASE("what can kill MPI_Init is printed before it", "[all]") {
  stack mpi = open_mpi_5("pml=ob1", "1");
  mpi.setup += "export ASAN_OPTIONS=detect_leaks=0\n";
  const outcome done = run(mpi.setup + preload({conda + "/asan-16/lib/libasan.so.8"}),
                           build_root + "/tests/mpi/example_openmpi_5", mpi.launcher);
  CHECK(done.status != 0);
  CHECK(contains(done.err, "warning[patch-overrun]"));
}

TEST_CASE("without the job header each rank reports for itself") {
  const outcome done =
      run(preload({mimalloc}), build_root + "/examples/self_check", open_mpirun + " -n 2");
  CHECK(contains(done.err, "where: rank 0 on "));
  CHECK(contains(done.err, "where: rank 1 on "));
}
