// Open MPI 1.x's ptmalloc2: the stand-in, and a real installation if HOOKCHECK_OPENMPI_1 names its
// prefix.
#include <cstdlib>
#include <support/expect.hpp>

using namespace support;

namespace {

struct installation {
  std::string setup;
  std::string library;
  std::string program;
};

std::vector<installation> installations() {
  const std::string old_steps = "open=" + fixture("old_legacy_steps") + " ";
  std::vector<installation> all = {
      {"", fixture("old_ptmalloc2_stand_in"), subject("glibc_2_17") + old_steps},
      {"", fixture("old_ptmalloc2_stand_in"), subject("glibc_2_12") + old_steps}};
  // It must have been built against glibc 2.17 or older.
  if (const char* prefix = std::getenv("HOOKCHECK_OPENMPI_1")) {
    all.push_back({"", std::string{prefix} + "/lib/libmpi.so", subject("glibc_2_17") + old_steps});
  }
  for (installation& each : all) each.setup = preload({each.library});
  return all;
}

const std::string pinned = "export OMPI_MCA_mpi_leave_pinned=1\n";

}  // namespace

TEST_CASE("a live ptmalloc2 is a warning that says why, and its cure switches it off", "[all]") {
  const installation mpi = GENERATE(from_range(installations()));
  const std::string value = GENERATE("1", "false", "");
  const std::string setup = mpi.setup + "export OMPI_MCA_mpi_leave_pinned=" + value + "\n";
  const report made = expect_alarms({"warning legacy-mpi-heap"}, setup,
                                    mpi.program + "expect_opal_live work check");
  const finding& legacy = made.find("legacy-mpi-heap");
  CHECK(made.hops("memalign") == "symbol:glibc hook-variable:opal-ptmalloc2");
  CHECK(made.version("opal-ptmalloc2").rfind("1.", 0) == 0);
  CHECK(made.unchecked == words{});
  CHECK(contains(legacy.evidence, "OMPI_MCA_mpi_leave_pinned=" + value + " switched it on"));
  CHECK(contains(legacy.evidence, "the opposite") == (value != "1"));
  CHECK(contains(legacy.cures, "overrun"));
  expect_cures_to_work(legacy, setup, mpi.program + "check expect_opal_dormant work");
}

TEST_CASE("a live ptmalloc2 hides a double free that MALLOC_CHECK_ would stop", "[all]") {
  const installation mpi = GENERATE(from_range(installations()));
  const std::string setup = mpi.setup + pinned + "export MALLOC_CHECK_=3 LIBC_FATAL_STDERR_=1\n";
  CHECK(run(setup, mpi.program + "free_twice").status == 0);
  CHECK(contains(
      run(setup + "export OMPI_MCA_memory_linux_disable=1", mpi.program + "free_twice").err,
      "free()"));
}

TEST_CASE("a dormant ptmalloc2 is silent, and inspection leaves it dormant", "[all]") {
  const installation mpi = GENERATE(from_range(installations()));
  const std::string steps = "check check expect_opal_dormant";
  CHECK(expect_silence(mpi.setup + "export OMPI_MCA_mpi_leave_pinned=0", mpi.program + steps)
            .state("opal-ptmalloc2") == "dormant");
  CHECK(expect_silence(pinned, mpi.program + "open=" + mpi.library + " " + steps)
            .state("opal-ptmalloc2") == "dormant");
}

TEST_CASE("inspection does not wake a ptmalloc2 that sleeps behind another allocator", "[all]") {
  const installation mpi = GENERATE(from_range(installations()));
  const outcome done = run(pinned + preload({fixture("old_private_heap"), mpi.library}),
                           mpi.program + "check check expect_opal_dormant");
  INFO(done);
  CHECK(done.status == 0);
  REQUIRE(done.reports().size() == 2);
  CHECK_FALSE(done.reports()[1].has("legacy-mpi-heap"));
}

TEST_CASE("ptmalloc2's free hook without its malloc hook is an error", "[all]") {
  const installation mpi = GENERATE(from_range(installations()));
  const std::string program = mpi.program + "clear_all_but_free_hook ";
  expect_harm(mpi.setup + pinned, program + "work");
  const report made = expect_alarms({"error split-heap", "warning legacy-mpi-heap"},
                                    mpi.setup + pinned, program + "check");
  expect_cures_to_work(made.find("split-heap"), mpi.setup + pinned, program + "check work");
}

TEST_CASE("ptmalloc2 is dormant on this glibc") {
  const report made =
      expect_silence(pinned + preload({fixture("ptmalloc2_stand_in")}), subject() + "check work");
  CHECK(made.state("opal-ptmalloc2") == "dormant");
}

TEST_CASE("MVAPICH's ptmalloc2 is a warning while it serves malloc") {
  const report made = expect_alarms({"warning legacy-mpi-heap"},
                                    preload({fixture("mvapich_stand_in")}), subject() + "check");
  CHECK(made.find("legacy-mpi-heap").layers == words{"mvapich-ptmalloc2"});
  CHECK(
      expect_silence(preload({"libc.so.6", fixture("mvapich_stand_in")}), subject() + "check work")
          .state("mvapich-ptmalloc2") == "dormant");
}
