// Stacks that deliver wrong data: the error, its story, and its cures.
#include <catch2/catch.hpp>
#include <support/paths.hpp>

#include "device.hpp"

using namespace device;
using support::contains;
using support::fixture;
using support::preload;

namespace {

const words all_ways = {"munmap", "madvise", "mremap", "mmap", "free", "trim", "sbrk", "shmdt"};
const words trimming = {"trim", "sbrk"};
const words past_tcmalloc = {"munmap", "mremap", "mmap"};

const std::string open_ucx = " open=" + support::libucs;
const std::string open_domain = " open=" + fixture("verbs_domain");
const std::string with_tcmalloc = preload({support::tcmalloc});

bool offers(const job& made, const std::string& setting) {
  return contains(made.alarms.at(0).cures, setting);
}

}  // namespace

TEST_CASE("a plain program is told of its wrong messages as MPI_Init returns", "[first]") {
  const bool intel = GENERATE(false, true);
  const job made = expect_fault({"trim"}, repaired::wholly,
                                intel ? intel_mpi() : open_mpi_5().with(over_ofi), "plain");
  REQUIRE(made.alarms.size() == 1);
  CHECK(made.done.out.find("lost-events") < made.done.out.find("MPI_Init has returned"));
  CHECK(made.alarms[0].summary == "libfabric is not told when the heap is trimmed");
  CHECK(made.alarms[0].layers == (intel ? words{"libfabric-memhooks", "ucm"}
                                        : words{"libfabric-memhooks", "opal-patcher", "ucm"}));
  CHECK(offers(made, "UCX_MEM_EVENTS=n  # UCX then has no registration cache"));
  CHECK_FALSE(offers(made, "userfaultfd"));
}

TEST_CASE("the memhooks of libfabric 2 miss heap trimming under Open MPI 5", "[first]") {
  expect_fault(trimming, repaired::wholly, open_mpi_5().with(over_memhooks),
               "ways init" + every_way);
}

TEST_CASE("with jemalloc only a program that moves the break is harmed") {
  expect_fault({"sbrk"}, repaired::wholly,
               open_mpi_5().with(over_ofi).with(preload({support::jemalloc})),
               "ways init" + every_way);
}

TEST_CASE("UCX opened before libfabric keeps sbrk") {
  expect_fault(trimming, repaired::wholly, open_mpi_4().with(over_ofi),
               "ways" + open_ucx + " init" + every_way);
}

TEST_CASE("UCX opened after libfabric takes every way") {
  expect_fault(all_ways, repaired::wholly, open_mpi_4().with(GENERATE(over_ofi, over_memhooks)),
               "ways init" + open_ucx + every_way);
}

TEST_CASE("tcmalloc's own mapping functions pass libfabric by") {
  expect_fault(past_tcmalloc, repaired::not_at_all,
               open_mpi_4().with(GENERATE(over_ofi, over_memhooks)).with(with_tcmalloc),
               "ways init" + every_way);
}

TEST_CASE("two culprits get one cure") {
  const job made = expect_fault({"munmap", "mremap", "mmap", "sbrk"}, repaired::wholly,
                                intel_mpi().with(with_tcmalloc), "ways init" + every_way);
  CHECK(offers(made, "unset LD_PRELOAD; export UCX_MEM_EVENTS=n"));
}

TEST_CASE("a deep plugin passes by the munmap of tcmalloc that UCX has patched", "[first]") {
  const job made = expect_fault({"munmap"}, repaired::not_at_all, mpich().with(with_tcmalloc),
                                "ways deep=" + fixture("unmapping_plugin") + " init" + every_way);
  CHECK(made.alarms.at(0).layers == words{"ucm", "tcmalloc"});
}

TEST_CASE("glibc's free passes by the munmap of a tracer that UCX has patched", "[first]") {
  const job made =
      expect_fault({"free"}, repaired::not_at_all,
                   mpich().with(preload({fixture("munmap_tracer")})), "ways init" + every_way);
  CHECK(contains(made.alarms.at(0).evidence, "glibc's free gives memory back by munmap"));
}

TEST_CASE("a domain of libfabric opened under MPICH deafens UCX", "[first]") {
  expect_fault({"munmap", "madvise", "mremap", "mmap", "free", "shmdt"}, repaired::not_at_all,
               mpich(), "ways init" + open_domain + every_way);
}

TEST_CASE("Open MPI 4 patches over a domain that was opened before it", "[first]") {
  expect_fault(all_ways, repaired::wholly, open_mpi_4().with(over_ofi),
               "ways" + open_domain + " init" + every_way);
}

TEST_CASE("switching Open MPI's patcher off does not hand the hooks to libfabric", "[first]") {
  const job made = expect_fault(
      trimming, repaired::wholly, open_mpi_4().with(over_ofi),
      "ways open=" + fixture("ucx_1_13_cache") + " call=start_ucx_cache init" + every_way);
  bool offered = false;
  for (const support::finding& each : made.alarms)
    offered = offered || contains(each.cures, "^patcher; export FI_MR_CACHE_MONITOR=disabled");
  CHECK(offered);
}
