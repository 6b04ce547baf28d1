// Open MPI 1.x's ptmalloc2 sits in glibc's hook variables, behind whatever passes calls to glibc.
#include <support/expect.hpp>

using namespace support;

namespace {

const std::string opal = fixture("old_ptmalloc2_stand_in");
const std::string program = subject("glibc_2_17") + "open=" + fixture("old_legacy_steps") + " ";
const std::string pinned = "export OMPI_MCA_mpi_leave_pinned=1\n";

}  // namespace

TEST_CASE("a live ptmalloc2 is found through a wrapper", "[all]") {
  const auto [wrapper, id] = GENERATE(table<std::string, std::string>(
      {{"old_guard", "hookcheck-guard"}, {"old_full_tracer", "unknown"}}));
  const std::string setup = preload({fixture(wrapper), opal}) + pinned;
  const report made =
      expect_alarms({"warning legacy-mpi-heap"}, setup, program + "expect_opal_live check");
  CHECK(made.state("opal-ptmalloc2") == "live");
  CHECK(made.hops("malloc") == "symbol:" + id + " symbol:glibc hook-variable:opal-ptmalloc2");
  CHECK(contains(made.allocator, "Open MPI's ptmalloc2"));
  CHECK(contains(made.allocator, "behind"));
  expect_cures_to_work(made.find("legacy-mpi-heap"), setup, program + "check expect_opal_dormant");

  // Also by an inspection that comes before the program's first call.
  expect_alarms({"warning legacy-mpi-heap"}, setup, subject("glibc_2_17") + "check");
}

TEST_CASE("a ptmalloc2 that sleeps behind the guard is dormant", "[all]") {
  const report made =
      expect_silence(preload({fixture("old_guard"), opal}) + "export OMPI_MCA_mpi_leave_pinned=0\n",
                     program + "check expect_opal_dormant");
  CHECK(made.state("opal-ptmalloc2") == "dormant");
}
