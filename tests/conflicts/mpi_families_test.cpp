// mixed-mpi with the libraries that are newer than Debian's.
#include "../mpi/stacks.hpp"

using namespace support;

namespace {

std::string opening(const std::string& library) { return "open=" + fixture(library) + " "; }

/// `program` is a subject that was built for a library of this conda-forge environment.
stack with_own_hydra(const std::string& program, const std::string& environment) {
  return {subject(program), conda_hydra(environment) + " -n 1", mca("")};
}

const std::string solve = " mpi_init ask_for_rank mpi_finalize";

}  // namespace

TEST_CASE("the standard ABI and MVAPICH 4 are told from the other families", "[all]") {
  const stack standard = with_own_hydra("standard_abi", "mpich-5");
  const auto [mpi, solver, summary] = GENERATE_COPY(table<stack, std::string, std::string>(
      {{standard, "mpich_5_solver", "built for MPICH, and calls the standard MPI ABI"},
       {standard, "openmpi_solver", "built for Open MPI, and calls the standard MPI ABI"},
       {with_own_hydra("mpich_5", "mpich-5"), "standard_abi_solver",
        "built for the standard MPI ABI, and calls MPICH"},
       {with_own_hydra("mvapich_4", "mvapich"), "openmpi_solver",
        "built for Open MPI, and calls MPICH"}}));
  const std::string mixed = mpi.program + opening(solver);
  const outcome died = run(mpi.setup, command + "run -- " + mixed + solve, mpi.launcher);
  INFO(died);
  CHECK(contains(died.err, "error[mixed-mpi]"));
  const outcome alone = run(mpi.setup, mixed + solve, mpi.launcher);
  INFO(alone);
  CHECK((contains(alone.out, "Segmentation fault") || contains(alone.err, "Invalid communicator")));
  CHECK(contains(
      expect_alarms({"error mixed-mpi"}, mpi.setup, mixed + "check").find("mixed-mpi").summary,
      summary));
}

TEST_CASE("a library for the program's family works and is silent, whatever its file is", "[all]") {
  const auto [mpi, solver] = GENERATE(
      table<stack, std::string>({{with_own_hydra("standard_abi", "mpich-5"), "standard_abi_solver"},
                                 {with_own_hydra("mpich_5", "mpich-5"), "mpich_5_solver"},
                                 {with_own_hydra("mvapich_4", "mvapich"), "mvapich_4_solver"},
                                 {with_own_hydra("mvapich_4", "mvapich"), "mpich_solver"}}));
  expect_silence(mpi.setup, on_ranks(mpi, opening(solver) + "check" + solve), mpi.launcher);
}

TEST_CASE(
    "each interface of the stand-in for Open MPI 6 is known, though its workings have moved") {
  const auto [library, family] = GENERATE(table<std::string, std::string>(
      {{"open_mpi_6_stand_in", "Open MPI"}, {"open_mpi_6_abi_stand_in", "the standard MPI ABI"}}));
  const std::string mixed =
      subject() + "open=" + fixture(library) + ",global " + opening("mpich_solver");
  expect_harm("", mixed + "ask_for_rank");
  CHECK(contains(expect_alarms({"error mixed-mpi"}, "", mixed + "check").find("mixed-mpi").summary,
                 "built for MPICH, and calls " + family));
}

TEST_CASE("a library for an older Open MPI is silent on the stand-in for Open MPI 6") {
  expect_silence("", subject() + "open=" + fixture("open_mpi_6_stand_in") + ",global " +
                         opening("openmpi_solver") + "ask_for_rank check");
}
