// Broken set-ups of Open MPI and UCX, on shared memory.
#include "faults.hpp"

using namespace support;

namespace {

const std::string ofi = "btl=self,ofi btl_ofi_provider_include=shm";

}  // namespace

TEST_CASE("Open MPI 4 patches over a UCX cache without forwarding") {
  const finding lost =
      expect_fault({"error lost-events"}, debian_open_mpi("pml=^cm osc=^ucx", "1"),
                   "open=" + fixture("ucx_1_13_cache") + " start_ucx_cache mpi_init",
                   "expect_ucx_cache expect_fresh_ucx_cache");
  CHECK(lost.layers == words{"ucm", "opal-patcher"});
  CHECK(lost.entry_points ==
        words{"mmap", "mmap64", "munmap", "mremap", "madvise", "shmat", "shmdt"});
  CHECK(contains(lost.evidence, "live registration cache"));
}

TEST_CASE("btl uct of Open MPI 5 leaves a UCX cache stale, and its own deaf to trimming", "[all]") {
  const stack mpi =
      open_mpi_5("pml=ob1 osc=sm coll=^ucc btl=self,sm,uct btl_uct_memory_domains=posix", "1");
  const std::string steps = "open=" + fixture("ucx_1_22_cache") + " start_ucx_cache mpi_init ";
  const auto job = [&](const std::string& last) {
    return on_ranks(mpi, steps + last + " mpi_finalize");
  };
  const std::string ucx = "expect_ucx_cache expect_fresh_ucx_cache";
  const std::string opal = "expect_opal_to_hear_trimming";
  expect_harm(mpi.setup, job(ucx), mpi.launcher);
  expect_harm(mpi.setup, job(opal), mpi.launcher);
  const report made = expect_alarms({"error lost-events"}, mpi.setup, job("check"), mpi.launcher);
  REQUIRE(made.findings.size() >= 2);
  CHECK(made.findings[1].severity == "error");
  CHECK(made.findings[0].layers == words{"opal-patcher", "ucm"});
  expect_cures_to_work(made.findings[0], mpi.setup, job("check expect_fresh_ucx_cache " + opal),
                       mpi.launcher);
  const finding& lost = made.findings[1];
  expect_cures_to_work(lost, mpi.setup, job("check " + ucx), mpi.launcher);
  REQUIRE(lost.cures.size() == 2);
  CHECK(contains(lost.cures[0], "export OMPI_MCA_memory=^patcher  # "));
  CHECK(contains(lost.cures[1], "export OMPI_MCA_btl=self,sm  # "));
}

TEST_CASE("UCX opened after MPI_Init deafens Open MPI's cache", "[debian12]") {
  const finding lost = expect_fault({"error lost-events"}, debian_open_mpi(ofi),
                                    "mpi_init open=" + libucs, "expect_opal_to_hear");
  CHECK(lost.layers == words{"opal-patcher", "ucm"});
}

TEST_CASE("UCX opened before MPI_Init keeps sbrk from Open MPI's cache") {
  const finding lost = expect_fault({"error lost-events"}, debian_open_mpi(ofi),
                                    "open=" + libucs + " mpi_init", "expect_opal_to_hear_trimming");
  CHECK(lost.layers == words{"opal-patcher", "ucm"});
  CHECK(lost.entry_points == words{"sbrk"});
}

TEST_CASE("a subscriber to OPAL that sets no flag is a dependant all the same") {
  const bool five = GENERATE(by_tier<int>({4}, {5})) == 5;
  const finding lost = expect_fault({"error lost-events"},
                                    five ? open_mpi_5(with_pml_ucx) : debian_open_mpi(with_pml_ucx),
                                    "mpi_init subscribe_to_opal", "expect_opal_to_hear_trimming");
  CHECK(contains(lost.evidence, five ? "openmpi_5 has asked" : "openmpi has asked"));
}

TEST_CASE("the heap of glibc's debug library is trimmed past OPAL too") {
  stack mpi = debian_open_mpi(with_pml_ucx);
  mpi.setup += "\nexport MALLOC_CHECK_=3\n" + preload({"libc_malloc_debug.so.0"});
  expect_fault({"error lost-events"}, mpi, "mpi_init subscribe_to_opal",
               "expect_opal_to_hear_trimming");
}

TEST_CASE("another copy of hookcheck is no dependant of OPAL") {
  const stack mpi = debian_open_mpi(with_pml_ucx, "1");
  expect_silence(mpi.setup, command + "run -- " + mpi.program + "mpi_init check mpi_finalize",
                 mpi.launcher);
}

// tcmalloc 2.16 has no munmap of its own.
TEST_CASE("tcmalloc's own munmap passes Open MPI's cache by", "[debian12]") {
  stack mpi = debian_open_mpi(ofi);
  mpi.setup += preload({tcmalloc});
  CHECK(expect_fault({"error lost-events"}, mpi, "mpi_init", "expect_opal_to_hear").layers ==
        words{"opal-patcher", "tcmalloc"});
}

TEST_CASE("UCM's reloc mode splits the heap and misaligns") {
  const bool old = GENERATE(by_tier({"1.13"}, {"1.22"})) == "1.13";
  const std::string steps =
      "open=" + fixture(old ? "ucx_1_13_cache" : "ucx_1_22_cache") + " start_ucx_cache";
  // In this mode UCX 1.13 deadlocks by itself unless it comes before libc, and 1.18 aborts
  // while it loads its module for ROCm.
  const stack process =
      without_mpi((old ? preload({libucs, "libucm.so.0"}) : "") +
                  "export UCX_MEM_MMAP_HOOK_MODE=reloc UCX_ERROR_SIGNALS= UCX_MODULES=^rocm,fuse");
  const words alarms = {"error split-heap", "error misaligned-allocation"};
  CHECK(contains(expect_fault(alarms, process, steps, "work").entry_points, "aligned_alloc"));
  const finding wrong = expect_fault(alarms, process, steps, "align_to_pages");
  const report made = expect_alarms(alarms, process.setup, process.program + steps + " check");
  CHECK(made.hops("malloc") == "got:ucm");
  CHECK(contains(made.find("misaligned-allocation").entry_points, "valloc"));
  CHECK(shell_cures(made.find("misaligned-allocation")) == shell_cures(wrong));
}

TEST_CASE("Open MPI 5 is about to overrun AddressSanitizer's short functions", "[all]") {
  stack mpi = open_mpi_5("pml=ob1", "1");
  mpi.setup +=
      "export ASAN_OPTIONS=detect_leaks=0\n" + preload({conda + "/asan-16/lib/libasan.so.8"});
  const finding overrun = expect_fault({"warning patch-overrun"}, mpi, "", "mpi_init");
  CHECK(overrun.layers == words{"opal-patcher", "asan"});

  const std::string by_file =
      "mkdir .openmpi; echo 'memory = ^patcher' >.openmpi/mca-params.conf\n";
  expect_silence(by_file + mpi.setup, on_ranks(mpi, "check mpi_init mpi_finalize"));
}

TEST_CASE("Open MPI 4 patches libc's copy, and is silent under that AddressSanitizer", "[all]") {
  const stack mpi = debian_open_mpi(ofi);
  expect_silence(mpi.setup + "export ASAN_OPTIONS=detect_leaks=0\n" +
                     preload({conda + "/asan-16/lib/libasan.so.8"}),
                 on_ranks(mpi, "check mpi_init check mpi_finalize"), mpi.launcher);
}

TEST_CASE("UCM's patches under ThreadSanitizer are a known defect") {
  stack process = without_mpi("");
  process.program = "setarch -R " + subject("tsan");
  const std::string steps = "open=" + libucs;
  const outcome crashed = run("", process.program + steps + " join_threads");
  CHECK(crashed.status != 0);
  const finding known =
      expect_alarms({"warning known-defect"}, "", process.program + steps + " check")
          .find("known-defect");
  CHECK(contains(known.evidence, "openucx/ucx#8475"));
  // UCX 1.18 never joins the thread of its FUSE module.
  expect_cures_to_work(known, "export TSAN_OPTIONS=report_thread_leaks=0",
                       process.program + steps + " check join_threads");
}

TEST_CASE("UCM's mremap loses its target before 1.15, which is a note", "[all]") {
  const std::string old = subject() + "open=" + libucs;
  expect_harm("", old + " move_mapping");
  CHECK(contains(expect_silence("", old + " check").find("known-defect").cures, "upgrade UCX"));
  CHECK_FALSE(
      expect_silence("", subject() + "open=" + fixture("ucx_1_22_cache") + " check move_mapping")
          .has("known-defect"));
}
