// Each MPI on two hosts, with no component chosen but the pml: an error comes just where a program
// gets wrong data.
#include <catch2/catch.hpp>
#include <support/paths.hpp>

#include "device.hpp"

using namespace device;
using support::contains;

namespace {

const words trimming = {"trim", "sbrk"};
const std::string with_btl_uct = "export OMPI_MCA_btl=^ofi OMPI_MCA_btl_uct_memory_domains=rxe0";

void expect_right_data_and_silence(const stack& mpi, const std::string& program) {
  const job made = run(mpi, program + " init" + every_way);
  INFO(made.done);
  CHECK(made.done.status == 0);
  CHECK(made.wrong == words{});
  CHECK(made.alarms.empty());
}

}  // namespace

TEST_CASE("Open MPI 5 with nothing chosen misses heap trimming") {
  const job made =
      expect_fault(trimming, repaired::wholly, on_two_hosts(open_mpi_5()), "ways init" + every_way);
  for (const support::finding& each : made.alarms)
    CHECK(each.summary == "libfabric is not told when the heap is trimmed");
}

TEST_CASE("Intel MPI misses heap trimming") {
  expect_fault(trimming, repaired::wholly, on_two_hosts(intel_mpi()), "ways init" + every_way);
}

TEST_CASE("Open MPI 4 as Debian sets it up takes TCP, and is silent") {
  expect_right_data_and_silence(on_two_hosts(open_mpi_4()), "ways");
}

TEST_CASE("Open MPI 4 without Debian's settings misses heap trimming") {
  const stack mpi = open_mpi_4().with("export OMPI_MCA_mca_base_param_files=/dev/null");
  expect_fault({"trim"}, repaired::wholly, on_two_hosts(mpi), "plain");
}

TEST_CASE("the caches that Open MPI 5 starts beside pml ucx harm no transfer", "[first]") {
  const stack mpi = on_two_hosts(open_mpi_5().with(over_ucx));
  expect_health(mpi);
  expect_right_data_and_silence(mpi, "windows");
}

TEST_CASE("the cache of btl uct beside pml ucx is an error just for a program with windows",
          "[first]") {
  const stack mpi = on_two_hosts(open_mpi_5().with(over_ucx).with(with_btl_uct));
  expect_health(mpi);
  const job made = expect_fault(trimming, repaired::wholly, mpi, "windows init" + every_way);
  CHECK(contains(made.alarms.at(0).cures.at(0), "export OMPI_MCA_btl=^ofi,uct"));
  CHECK(contains(made.alarms.at(0).cures.back(), "export UCX_MEM_EVENTS=n"));
}

TEST_CASE("a window counts whatever its library is called, and by its profiling name too") {
  const stack mpi = on_two_hosts(open_mpi_5().with(over_ucx).with(with_btl_uct));
  const std::string library = support::fixture(GENERATE("mpi_halo", "profiling_window_user"));
  const job made = run(mpi, "ways open=" + library + " init");
  INFO(made.done);
  CHECK(made.alarms.size() == 2);  // one for each rank
}

TEST_CASE("a domain that is opened through dlopen does not pass for that of btl ofi", "[first]") {
  const job made = run(open_mpi_5().with(over_ucx),
                       "ways init open=" + support::fixture("unlinked_verbs_domain"));
  INFO(made.done);
  REQUIRE(made.alarms.size() == 1);
  CHECK(made.alarms[0].summary == "libfabric is not told when the heap is trimmed");
}
