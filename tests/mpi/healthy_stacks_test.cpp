// Working MPI jobs get silence: before `MPI_Init`, after it, and after `MPI_Finalize`.
#include "stacks.hpp"

using namespace support;

TEST_CASE("LAMMPS over UCX with tcmalloc is silent, though libraries import mmap64", "[all]") {
  const stack mpi = debian_open_mpi(with_pml_ucx, "1");
  const report made = expect_silence(
      mpi.setup + preload({tcmalloc}) +
          "export HOOKCHECK=report HOOKCHECK_FORMAT=json HOOKCHECK_OUTPUT=$PWD/report",
      "bash -c " + shell_quote(command + "run -- lmp -screen none -log none -in " + source_root +
                               "/tests/programs/inputs/argon.lmp >&2 && cat report"),
      mpi.launcher);
  INFO(made);
  CHECK(contains(made.json, "UCX is not told when memory is mapped over"));
}

namespace {

/// The report from after `MPI_Init`.
report expect_healthy(const stack& mpi, const std::string& setup = "",
                      const std::string& steps = "") {
  const std::string life =
      "check remember mpi_init " + steps + " compare remember mpi_finalize compare";
  const outcome done = run(mpi.setup + setup, on_ranks(mpi, life), mpi.launcher);
  INFO(done);
  const std::vector<report> reports = done.reports();
  CHECK(done.status == 0);
  REQUIRE(reports.size() == 3);
  for (const report& made : reports) {
    INFO(made);
    CHECK(made.alarms() == words{});
    CHECK(made.unchecked == words{});
  }
  return reports[1];
}

void expect_patches(const report& made, const std::string& on_seven, const std::string& on_sbrk) {
  for (const char* entry : {"mmap", "munmap", "mremap", "madvise", "shmat", "shmdt", "brk"}) {
    CHECK(made.hops(entry) == "symbol:glibc" + on_seven);
  }
  CHECK(made.hops("sbrk") == "symbol:glibc" + on_sbrk);
}

}  // namespace

TEST_CASE("Debian's Open MPI as configured leaves libc alone", "[debian12]") {
  const report made = expect_healthy(debian_open_mpi(""));
  expect_patches(made, "", "");
  CHECK(made.state("opal-patcher") == "dormant");
  CHECK(contains(made.cleared, "UCX is not loaded"));
}

TEST_CASE("Debian's Open MPI as configured is silent, and is named with its version") {
  CHECK(expect_healthy(debian_open_mpi("")).version("opal-patcher") ==
        by_release("4.1.4", "5.0.7"));
}

TEST_CASE("Open MPI 3.1 leaves libc alone", "[all]") {
  const report made = expect_healthy(open_mpi_3());
  expect_patches(made, "", "");
  CHECK(made.version("opal-patcher") == "3.1.0");
}

TEST_CASE("Intel MPI on shared memory is silent, with its heap proxy too", "[all]") {
  expect_patches(expect_healthy(intel_mpi()), "", "");
  const report made = expect_healthy(
      intel_mpi(), preload({conda + "/intel-mpi/lib/libmpi_shm_heap_proxy.so"}), "work");
  CHECK(made.hops("malloc") == "symbol:unknown");
}

TEST_CASE("under MPICH, UCM has all eight functions") {
  const report made = expect_healthy(mpich());
  expect_patches(made, " patch:ucm", " patch:ucm");
  CHECK(made.version("ucm") == by_release("1.13.1", "1.18.1"));
  CHECK(contains(made.cleared, "UCX was told of each test page that was released"));
  CHECK(contains(made.cleared, "OPAL is not loaded"));
}

TEST_CASE("under Open MPI without its patcher, UCM has all eight functions") {
  expect_patches(expect_healthy(debian_open_mpi(with_pml_ucx + " memory=^patcher")), " patch:ucm",
                 " patch:ucm");
}

TEST_CASE("under Open MPI with pml ucx, OPAL has seven functions and forwards to UCM") {
  const bool five = GENERATE(by_tier<int>({4}, {5})) == 5;
  const stack mpi = five ? open_mpi_5(with_pml_ucx) : debian_open_mpi(with_pml_ucx);
  const std::string cache = "open=" + fixture(five ? "ucx_1_22_cache" : "ucx_1_13_cache");
  const report made = expect_healthy(
      mpi, "", cache + " start_ucx_cache expect_ucx_cache expect_fresh_ucx_cache stop_ucx_cache");
  expect_patches(made, " patch:opal-patcher", " patch:ucm");
  CHECK(made.state("opal-patcher") == "live");
  CHECK(made.state("ucm") == "live");
  CHECK(contains(made.cleared, "UCX was told of each test page that was released"));
  CHECK(contains(made.cleared, "Open MPI was told of each test page that was released"));
}

TEST_CASE("Open MPI 5 as configured is silent", "[all]") {
  CHECK(expect_healthy(open_mpi_5("")).version("opal-patcher") == "5.0.11");
}

TEST_CASE("events that nobody listens to are lost with a note") {
  const report made = expect_healthy(debian_open_mpi("pml=^cm"));
  CHECK(made.find("lost-events").severity == "note");
}

TEST_CASE("events arrive over jemalloc") {
  const stack mpi = GENERATE(mpich(), debian_open_mpi(with_pml_ucx));
  const report made = expect_healthy(mpi, preload({jemalloc}));
  CHECK(made.state("jemalloc") == "live");
  CHECK(contains(made.cleared, "UCX was told of each test page that was released"));
}

TEST_CASE("a cache of each UCX release hears unmaps") {
  const std::string cache =
      fixture(GENERATE(by_tier({"ucx_1_13_cache"}, {"ucx_1_9_cache", "ucx_1_22_cache"})));
  const report made = expect_silence(
      "", subject() + "open=" + cache +
              " check start_ucx_cache expect_ucx_cache check expect_fresh_ucx_cache");
  CHECK(contains(made.cleared, "UCX was told of each test page that was released"));
  CHECK(made.has("known-defect") ==
        (contains(cache, "1_9") || (contains(cache, "1_13") && is_debian_12)));
}

TEST_CASE("inspection does not make an idle UCX set its hooks", "[all]") {
  const report made =
      expect_silence("", subject() + "open=" + fixture("ucx_1_9_cache") + " check check");
  CHECK(made.state("ucm") == "dormant");
  CHECK(made.hops("munmap") == "symbol:glibc");
}

TEST_CASE("a thousand inspections beside messages and unmaps disturb nothing") {
  const stack mpi = GENERATE(mpich(), debian_open_mpi(with_pml_ucx));
  expect_silence(mpi.setup,
                 on_ranks(mpi,
                          "mpi_init start_messages start_unmapping inspect_a_thousand_times "
                          "inspect_on_three_threads stop_messages check mpi_finalize"),
                 mpi.launcher);
}
