// Codes that strain MPI's interface run unchanged and silent while their buffers are checked.
// LAMMPS, GROMACS and mpi4py are in tests/programs, and hpcc is in tests/command.
#include <regex>

#include "jobs.hpp"

using namespace buffer_tests;

namespace {

/// What the job prints, but for its timings.
std::string results_of(const stack& mpi, const std::string& command, const std::string& setup,
                       const std::regex& timings) {
  const outcome done = run_job(mpi, command, setup);
  INFO(done);
  CHECK(done.status == 0);
  CHECK(!contains(done.err, "hookcheck"));
  return std::regex_replace(done.out, timings, "");
}

}  // namespace

TEST_CASE("ScaLAPACK passes its own tests under the guard", "[all]") {
  const auto [program, input] =
      GENERATE(table<std::string, std::string>({{"xdlu", "LU.dat"}, {"xzqr", "QR.dat"}}));
  const std::string folder = "/usr/lib/x86_64-linux-gnu/scalapack/openmpi-tests/";
  const support::scratch place;
  run("cd " + place.path,
      "sed -E -e '/values of P/s/^/2 1 /' -e '/values of Q/s/^/1 2 /' "
      "-e '/number of process grids/s/^[0-9]+/2/' " +
          folder + input + " >" + input);
  const std::regex timings{R"( +\d+\.\d\d\b)"};
  const std::string alone = results_of(open_mpi, folder + program, "cd " + place.path, timings);
  CHECK(contains(alone, "PASSED"));
  CHECK(results_of(open_mpi, guarded + folder + program, "cd " + place.path, timings) == alone);
}

TEST_CASE("Intel's MPI benchmarks run under the guard", "[all]") {
  const std::string program =
      support::conda + "/intel-mpi/bin/" +
      GENERATE("IMB-MPI1", "IMB-NBC Ibcast Iallreduce Ialltoallv Igatherv", "IMB-RMA") +
      " -iter 3 -iter_policy off -msglog 15:17";
  const std::regex timings{R"( +\d+\.\d\d\b|# Date[^\n]*)"};
  const std::string alone = results_of(intel_mpi, program, "", timings);
  CHECK(contains(alone, "All processes entering MPI_Finalize"));
  CHECK(results_of(intel_mpi, guarded + program, "", timings) == alone);
}
