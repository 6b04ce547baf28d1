// The guard between a program and its allocator hides no unmap from a cache, and no fault from us.
#include <catch2/catch.hpp>
#include <support/paths.hpp>

#include "device.hpp"

using namespace device;
using support::contains;

TEST_CASE("sound stacks stay sound under the guard", "[first]") {
  expect_health(mpich().guarded());
  expect_health(open_mpi_5().with(over_ucx).guarded());
  expect_health(open_mpi_4().with(over_ofi).guarded());
}

TEST_CASE("a deaf cache is named under the guard too") {
  const job made = run(intel_mpi().guarded(), "ways init munmap sbrk");
  INFO(made.done);
  CHECK(made.wrong == words{"sbrk"});
  REQUIRE(!made.alarms.empty());
  CHECK(made.alarms[0].id == "lost-events");
}

TEST_CASE("a block that is freed while the device may read it is named") {
  const stack mpi = mpich();
  const auto send = [&](const std::string& checker) {
    return support::run(
        mpi.setup, checker + support::build_root + "/tests/buffers/buffers_mpich isend-free 12000",
        mpi.launcher, patience);
  };
  const support::outcome alone = send("");
  INFO(alone);
  CHECK(contains(alone.out, "WRONG DATA"));
  const support::outcome checked = send(support::command + "run --guard -- ");
  INFO(checked);
  CHECK(contains(checked.err,
                 "error[free-in-flight]: a block of 96000 bytes was freed while MPI_Isend"));
}
