// Repairs of real caches, without a device. tests/rdma has them carry messages.
#include "faults.hpp"

using namespace support;

namespace {

const std::string fabric = subject("libfabric");
const std::string open_ucx = "open=" + libucs + " ";
const std::string ucx_cache = "open=" + fixture("ucx_1_13_cache") + " start_ucx_cache ";

/// Every report of the job must be silent, and the last has `count` repaired findings.
report expect_repaired(std::size_t count, const stack& mpi, const std::string& steps) {
  report made = expect_silence(mpi.setup, on_ranks(mpi, steps), mpi.launcher);
  INFO(made);
  std::size_t repaired = 0;
  for (const finding& each : made.findings) {
    if (!each.repaired) continue;
    ++repaired;
    CHECK(each.id == "lost-events");
    CHECK_FALSE(shell_cures(each).empty());
  }
  CHECK(repaired == count);
  return made;
}

}  // namespace

TEST_CASE("a repair tells libfabric of heap trimming, once, and keeps the lasting cure") {
  const std::string steps = open_ucx + "start_fabric_cache ";
  const finding before = run("", fabric + steps + "check").only_report().find("lost-events");
  const report after = expect_repaired(
      1, without_mpi("", "libfabric"),
      steps + "repair repair expect_fabric_to_hear_trimming expect_one_notice check");
  CHECK(after.find("lost-events").summary == before.summary);
  CHECK(after.find("lost-events").cures == before.cures);
}

TEST_CASE("memhooks that have lost every call are repaired beside threads that unmap") {
  expect_repaired(
      1, without_mpi("", "libfabric"),
      "start_fabric_cache remember " + open_ucx + "start_unmapping repair inspect_often compare");
}

TEST_CASE("a repair passes each of UCX's calls on to Open MPI, with just the pages that go") {
  const stack mpi = debian_open_mpi("btl=self,ofi btl_ofi_provider_include=shm");
  expect_repaired(
      1, mpi, "mpi_init " + open_ucx + "repair expect_opal_to_hear_every_call mpi_finalize work");
}

TEST_CASE("two caches that each miss the other's calls are both repaired, without a loop",
          "[all]") {
  const stack mpi =
      open_mpi_5("pml=ob1 osc=sm coll=^ucc btl=self,sm,uct btl_uct_memory_domains=posix", "1");
  expect_repaired(2, mpi,
                  "open=" + fixture("ucx_1_22_cache") +
                      " start_ucx_cache mpi_init repair expect_ucx_cache expect_fresh_ucx_cache "
                      "expect_opal_to_hear_every_call mpi_finalize work");
}

TEST_CASE("run repairs as MPI_Init returns, says so, and the program's own check sees that") {
  stack mpi = debian_open_mpi("pml=^cm osc=^ucx", "1");
  const std::string steps =
      ucx_cache + "mpi_init expect_ucx_cache expect_fresh_ucx_cache check mpi_finalize";
  const outcome done =
      run(mpi.setup, command + "run --repair --error-exitcode=9 -- " + mpi.program + steps,
          mpi.launcher);
  INFO(done);
  CHECK(done.status == 0);
  CHECK(contains(done.err, "note[lost-events]: repaired: UCX is not told"));
  CHECK(contains(done.err, "cure:  export OMPI_MCA_memory=^patcher\n"));
  CHECK_FALSE(contains(done.err, "error["));
  CHECK(done.only_report().find("lost-events").repaired);
  CHECK(contains(run("cat >saved <<<" + shell_quote(done.out), command + "show saved").out,
                 "repaired: UCX"));
}

TEST_CASE("a repair that ends with MPI says so, and run warns if a cache outlives it") {
  const stack mpi = debian_open_mpi("pml=^cm osc=^ucx", "1");
  const std::string job = command + "run --repair -- " + mpi.program + ucx_cache + "mpi_init ";
  const outcome outlived =
      run(mpi.setup, job + "mpi_finalize expect_fresh_ucx_cache", mpi.launcher);
  INFO(outlived);
  CHECK(is_harm(outlived.status));
  CHECK(contains(outlived.err, "the repair ends with MPI_Finalize"));
  CHECK(outlived.err.rfind("warning[lost-events]: the repair has ended") >
        outlived.err.rfind("repaired:"));
  CHECK(contains(outlived.err, "0 errors, 1 warning"));

  const outcome closed = run(mpi.setup, job + "stop_ucx_cache mpi_finalize", mpi.launcher);
  INFO(closed);
  CHECK(contains(closed.err, "repaired:"));
  CHECK_FALSE(contains(closed.err, "warning["));
}

TEST_CASE("the job check repairs by flag or by variable, and only then") {
  const auto [setup, flag, status] =
      GENERATE(table<std::string, std::string, int>({{"", "--hookcheck-repair", 0},
                                                     {"export HOOKCHECK_REPAIR=1", "", 0},
                                                     {"export HOOKCHECK_REPAIR=yes", "", 1}}));
  const stack mpi = debian_open_mpi("btl=self,ofi btl_ofi_provider_include=shm", "1");
  const outcome done =
      run(mpi.setup + preload({libucs}) + setup,
          build_root + "/tests/mpi/example_openmpi --hookcheck=strict " + flag, mpi.launcher);
  INFO(done);
  CHECK(done.status == status);
  CHECK(contains(done.err, status == 0 ? "repaired: Open MPI is not told"
                                       : "ignoring HOOKCHECK_REPAIR='yes'"));
  CHECK(contains(done.err, "where: rank 0 on "));
}

TEST_CASE("what no layer can pass on stays an error, and says so") {
  const report made = expect_alarms(
      {"error lost-events"}, "", fabric + ucx_cache + "start_fabric_cache repair expect_no_relay");
  CHECK(contains(made.find("lost-events").evidence, "not repaired"));
  CHECK_FALSE(made.find("lost-events").repaired);
}

TEST_CASE("a repair leaves a healthy process alone, also where a listener has no cache") {
  expect_repaired(0, without_mpi("", "libfabric"), "start_fabric_cache repair expect_no_relay");
  const report made = expect_repaired(0, debian_open_mpi(with_pml_ucx, "1"),
                                      "mpi_init repair expect_no_relay mpi_finalize");
  CHECK(made.has("lost-events"));
}
