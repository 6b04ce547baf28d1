// MVAPICH2 and Open MPI 1.x, which hear of unmaps only if calls reach a `munmap` of their own.
#include <support/expect.hpp>

using namespace support;

namespace {

const words deaf_with_heap = {"error lost-events", "warning legacy-mpi-heap"};

/// Their heaps keep a warning, so a cure has only to end the finding.
void expect_cures(const finding& lost, const std::string& setup, const std::string& program) {
  REQUIRE(!shell_cures(lost).empty());
  for (const std::string& cure : shell_cures(lost)) {
    const outcome done = run(setup + cure, program + "check expect_own_munmap_to_hear");
    INFO(done);
    CHECK(done.status == 0);
    CHECK_FALSE(contains(done.only_report().alarms(), "lost-events"));
  }
}

}  // namespace

TEST_CASE("an earlier munmap leaves MVAPICH's cache deaf") {
  const std::string mvapich = fixture("mvapich_stand_in");
  const std::string setup = preload({fixture("short_munmap"), mvapich});
  expect_harm(setup, subject() + "expect_own_munmap_to_hear");
  const finding lost =
      expect_alarms(deaf_with_heap, setup, subject() + "check").find("lost-events");
  CHECK(lost.layers == words{"mvapich-ptmalloc2", "unknown"});
  CHECK(lost.entry_points == words{"munmap"});
  expect_cures(lost, setup, subject());

  const report twin = expect_alarms({"warning legacy-mpi-heap"}, preload({mvapich}),
                                    subject() + "check expect_own_munmap_to_hear");
  CHECK(contains(twin.cleared, "gets the calls to munmap"));
}

TEST_CASE("an earlier munmap that may pass calls on is unchecked") {
  const report made = expect_alarms(
      {"warning legacy-mpi-heap"}, preload({fixture("munmap_tracer"), fixture("mvapich_stand_in")}),
      subject() + "check expect_own_munmap_to_hear");
  CHECK(contains(made.unchecked, "is told of munmap behind libmunmap_tracer.so"));
}

TEST_CASE("an earlier munmap leaves the cache of Open MPI 1.x deaf", "[all]") {
  const std::string program = subject("glibc_2_17");
  const std::string setup =
      preload({fixture("old_short_munmap"), fixture("old_ptmalloc2_stand_in")}) +
      "export OMPI_MCA_mpi_leave_pinned=1\n";
  expect_harm(setup, program + "expect_own_munmap_to_hear");
  expect_cures(expect_alarms(deaf_with_heap, setup, program + "check").find("lost-events"), setup,
               program);
}

TEST_CASE("a munmap behind libc's is a warning where the library does not say if it has a cache") {
  const std::string program = subject() + "open=" + fixture("silent_ptmalloc2") + " ";
  expect_harm("", program + "expect_own_munmap_to_hear");
  const finding lost =
      expect_alarms({"warning lost-events"}, "", program + "check").find("lost-events");
  expect_cures_to_work(lost, "", program + "check expect_own_munmap_to_hear");
}
