// Each broken set-up in three steps: the harm, the finding, and the cure that removes both.
#include "stacks.hpp"

using namespace support;

namespace {

finding expect_fault(const words& alarms, const stack& mpi, const std::string& steps,
                     const std::string& oracle, const std::string& inspection = " check ") {
  const auto job = [&](const std::string& last) {
    return on_ranks(
        mpi, steps + " " + last + (contains(steps + last, "mpi_init") ? " mpi_finalize" : ""));
  };
  expect_harm(mpi.setup, job(oracle), mpi.launcher);
  const std::string id = alarms[0].substr(alarms[0].find(' ') + 1);
  finding found = expect_alarms(alarms, mpi.setup, job(inspection), mpi.launcher).find(id);
  expect_cures_to_work(found, mpi.setup, job(inspection + oracle), mpi.launcher);
  return found;
}

stack without_mpi(const std::string& setup, const std::string& variant = "pie") {
  return {subject(variant), "", setup + "\n"};
}

const std::string ofi = "btl=self,ofi btl_ofi_provider_include=shm";
const std::string libfabric = "open=" + fixture("libfabric_stand_in") + " start_monitor ";

}  // namespace

TEST_CASE("Open MPI 4 patches over a UCX cache without forwarding") {
  const finding lost =
      expect_fault({"error lost-events"}, debian_open_mpi("pml=^cm osc=^ucx", "1"),
                   "open=" + fixture("ucx_1_13_cache") + " start_ucx_cache mpi_init",
                   "expect_ucx_cache expect_fresh_ucx_cache");
  CHECK(lost.layers == words{"ucm", "opal-patcher"});
  CHECK(lost.entry_points == words{"munmap", "madvise"});
  CHECK(contains(lost.evidence, "live registration cache"));
}

TEST_CASE("btl uct of Open MPI 5 leaves a UCX cache stale", "[all]") {
  const finding lost = expect_fault(
      {"error lost-events"},
      open_mpi_5("pml=ob1 osc=sm coll=^ucc btl=self,sm,uct btl_uct_memory_domains=posix", "1"),
      "open=" + fixture("ucx_1_22_cache") + " start_ucx_cache mpi_init",
      "expect_ucx_cache expect_fresh_ucx_cache");
  CHECK(shell_cures(lost) ==
        words{"export OMPI_MCA_memory=^patcher\n", "export OMPI_MCA_btl=self,sm\n"});
}

TEST_CASE("UCX opened after MPI_Init deafens Open MPI's cache") {
  const finding lost = expect_fault({"error lost-events"}, debian_open_mpi(ofi),
                                    "mpi_init open=" + libucs, "expect_opal_to_hear");
  CHECK(lost.layers == words{"opal-patcher", "ucm"});
}

TEST_CASE("tcmalloc's own munmap passes Open MPI's cache by") {
  stack mpi = debian_open_mpi(ofi);
  mpi.setup += preload({tcmalloc});
  CHECK(expect_fault({"error lost-events"}, mpi, "mpi_init", "expect_opal_to_hear").layers ==
        words{"opal-patcher", "tcmalloc"});
}

TEST_CASE("libfabric's memhooks, written over UCM, leave its cache stale") {
  const finding lost =
      expect_fault({"error lost-events"}, without_mpi(""),
                   "open=" + fixture("ucx_1_13_cache") + " start_ucx_cache " + libfabric,
                   "expect_fresh_ucx_cache");
  CHECK(lost.layers == words{"ucm", "libfabric-memhooks"});
}

TEST_CASE("libfabric's memhooks are displaced by UCM") {
  const finding displaced =
      expect_fault({"error displaced-hook"}, without_mpi(""), libfabric + "remember open=" + libucs,
                   "expect_monitor_to_hear", " compare ");
  CHECK(displaced.layers == words{"libfabric-memhooks", "ucm"});
  expect_silence("", subject() + libfabric + "remember compare expect_monitor_to_hear");
}

TEST_CASE("libfabric's memhooks are displaced by OPAL") {
  const finding displaced =
      expect_fault({"error displaced-hook"}, debian_open_mpi(ofi), libfabric + "remember mpi_init",
                   "expect_monitor_to_hear", " compare ");
  CHECK(displaced.layers == words{"libfabric-memhooks", "opal-patcher"});
}

TEST_CASE("UCM's reloc mode splits the heap and misaligns") {
  const bool old = GENERATE(by_tier({"1.13"}, {"1.22"})) == "1.13";
  const std::string steps =
      "open=" + fixture(old ? "ucx_1_13_cache" : "ucx_1_22_cache") + " start_ucx_cache";
  // In this mode UCX 1.13 deadlocks by itself unless it comes before libc.
  const stack process = without_mpi((old ? preload({libucs, "libucm.so.0"}) : "") +
                                    "export UCX_MEM_MMAP_HOOK_MODE=reloc UCX_ERROR_SIGNALS=");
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

TEST_CASE("a jump over a short function is an error once it is there") {
  const stack process =
      without_mpi("export FI_MR_CACHE_MONITOR=memhooks\n" + preload({fixture("short_munmap")}));
  const finding overrun = expect_fault(
      {"error patch-overrun"}, process,
      "open=" + fixture("libfabric_stand_in") + " start_monitor_on_first_munmap", "neighbour");
  CHECK(contains(overrun.evidence, "13 bytes lies over munmap in libshort_munmap.so, which has 5"));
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
  expect_cures_to_work(known, "", process.program + steps + " check join_threads");
}

TEST_CASE("UCM's mremap loses its target before 1.15, which is a note", "[all]") {
  const std::string old = subject() + "open=" + libucs;
  expect_harm("", old + " move_mapping");
  CHECK(contains(expect_silence("", old + " check").find("known-defect").cures, "upgrade UCX"));
  CHECK_FALSE(
      expect_silence("", subject() + "open=" + fixture("ucx_1_22_cache") + " check move_mapping")
          .has("known-defect"));
}

TEST_CASE("libfabric's memhooks beside jemalloc are a note") {
  const std::string program = subject() + libfabric + "check";
  const finding known = expect_silence(preload({jemalloc}), program).find("known-defect");
  CHECK(known.layers == words{"libfabric-memhooks", "jemalloc"});
  CHECK_FALSE(
      expect_silence(preload({jemalloc}) + shell_cures(known).at(0), program).has("known-defect"));
  CHECK_FALSE(expect_silence("", program).has("known-defect"));
}

TEST_CASE("Debian's libfabric, only loaded, is dormant") {
  const report made = expect_silence("", subject() + "open=libfabric.so.1 check");
  CHECK(made.state("libfabric-memhooks") == "dormant");
  CHECK(made.version("libfabric-memhooks") == "1.17");
}
