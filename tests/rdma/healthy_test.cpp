// Stacks whose messages all arrive right get silence.
#include <catch2/catch.hpp>
#include <support/paths.hpp>

#include "device.hpp"

using namespace device;
using support::preload;

TEST_CASE("UCX is sound under MPICH, with tcmalloc too", "[first]") {
  expect_health(mpich());
  expect_health(mpich().with(preload({support::tcmalloc})));
}

TEST_CASE("UCX is sound under both Open MPIs, with jemalloc too", "[first]") {
  expect_health(open_mpi_4().with(over_ucx));
  expect_health(open_mpi_5().with(over_ucx));
  expect_health(open_mpi_5().with(over_ucx).with(preload({support::jemalloc})));
}

TEST_CASE("libfabric is sound with Open MPI's monitor, and with its own") {
  expect_health(open_mpi_4().with(over_ofi));
  expect_health(open_mpi_4().with(over_memhooks));
}

TEST_CASE("a tracer that passes the mapping calls on to the patches does no harm") {
  expect_health(open_mpi_4().with(over_ofi).with(preload({support::fixture("munmap_tracer")})));
}

TEST_CASE("libfabric goes without a cache where Open MPI has patched first", "[first]") {
  expect_health(open_mpi_4().with(over_ucx), "init open=" + support::fixture("verbs_domain"));
}

TEST_CASE("a deaf way that nothing loaded can take is no alarm") {
  const job made = run(open_mpi_5().with(over_ofi).with(preload({support::jemalloc})), "plain");
  INFO(made.done);
  CHECK(made.wrong == words{});
  CHECK(made.alarms.empty());
}

TEST_CASE("the gaps that every stack has are no alarm") {
  const job made = run(open_mpi_5().with(over_ucx), "ways init onto syscall");
  INFO(made.done);
  CHECK(made.wrong == words{"onto", "syscall"});
  CHECK(made.alarms.empty());
}

TEST_CASE("the report names the ways that a cache hears of", "[first]") {
  const auto report_after_init = [](const stack& mpi) {
    const job made = run(mpi.with("export HOOKCHECK=report"), "ways init");
    INFO(made.done);
    REQUIRE(made.done.reports().size() == 2);
    CHECK(made.done.reports()[1].unchecked == words{});
    return made.done.reports()[1];
  };
  CHECK(support::contains(report_after_init(intel_mpi().with("export UCX_MEM_EVENTS=n")).cleared,
                          "libfabric was told of each test page that was released, by mmap, "
                          "munmap, mremap and madvise, "
                          "and gets the calls to shmat, shmdt, brk and sbrk"));
  CHECK(support::contains(
      report_after_init(intel_mpi().with("export FI_MR_CACHE_MONITOR=userfaultfd")).cleared,
      "the kernel itself tells libfabric"));
}

TEST_CASE("a thousand inspections disturb no transfer") {
  const support::outcome done =
      support::run(open_mpi_4().with(over_ofi).setup,
                   support::build_root + "/tests/rdma/inspections", "", 4 * patience);
  INFO(done);
  CHECK(done.status == 0);
}
