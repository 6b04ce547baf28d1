// libfabric's real memhooks and cache, without a device. tests/rdma has them at work on one.
#include "faults.hpp"

using namespace support;

namespace {

const std::string start = "start_fabric_cache ";
const std::string program = subject("libfabric");

/// A library that Debian's libfabric needs would turn a crash into exit status 1.
stack with_libfabric(const std::string& setup = "") {
  return without_mpi(setup + "export IPATH_NO_BACKTRACE=1", "libfabric");
}

}  // namespace

TEST_CASE("a cache of libfabric that hears is silent, and the report names the ways") {
  const report made =
      expect_silence("", program + start +
                             "expect_fabric_cache remember compare expect_fabric_to_hear "
                             "expect_fabric_to_hear_trimming");
  CHECK(made.state("libfabric-memhooks") == "live");
  CHECK(made.unchecked == words{});
  CHECK(contains(made.cleared,
                 "libfabric was told of each test page that was released, by mmap, munmap, mremap "
                 "and madvise, and gets "
                 "the calls to shmat, shmdt, brk and sbrk"));
}

TEST_CASE("libfabric's memhooks, written over UCM, leave its cache stale") {
  const std::string steps = "open=" + fixture("ucx_1_13_cache") + " start_ucx_cache " + start;
  const finding lost =
      expect_fault({"error lost-events"}, with_libfabric(), steps, "expect_fresh_ucx_cache");
  CHECK(lost.layers.size() == 2);
  CHECK(contains(lost.layers, "ucm"));
  CHECK(contains(lost.layers, "libfabric-memhooks"));
}

TEST_CASE("UCM opened before libfabric's memhooks keeps sbrk") {
  const finding lost =
      expect_fault({"error lost-events"}, with_libfabric(), "open=" + libucs + " " + start,
                   "expect_fabric_to_hear expect_fabric_to_hear_trimming");
  CHECK(lost.entry_points == words{"sbrk"});
  CHECK(lost.summary == "libfabric is not told when the heap is trimmed");
}

TEST_CASE("libfabric's memhooks are displaced by UCM") {
  const std::string steps = start + "remember open=" + libucs;
  const finding lost = expect_fault({"error lost-events", "error displaced-hook"}, with_libfabric(),
                                    steps, "expect_fabric_to_hear", " compare ");
  CHECK(lost.layers == words{"libfabric-memhooks", "ucm"});
  const report made = run("", program + steps + " compare").only_report();
  CHECK(made.find("displaced-hook").layers == lost.layers);
  CHECK(made.find("displaced-hook").cures == lost.cures);
}

TEST_CASE("memhooks that give UCM its patches back at the end have lost nothing") {
  expect_silence("",
                 program + "open=" + libucs + " " + start + "remember stop_fabric_cache compare");
}

TEST_CASE("other threads' unmaps do not pass for a test page that libfabric missed", "[debian12]") {
  // The other threads take the route that is heard, and a deep plugin one that is not.
  const std::string steps = start + "start_unmapping ";
  const std::string setup = preload({tcmalloc});
  expect_silence(setup, program + steps + "inspect_often check");
  std::string checks = "open=" + fixture("unmapping_plugin") + ",deep,now";
  for (int round = 0; round < 40; ++round) checks += " check";
  const std::vector<report> reports = run(setup, program + steps + checks).reports();
  REQUIRE(reports.size() == 40);
  for (const report& made : reports) CHECK(made.alarms() == words{"error lost-events"});
}

TEST_CASE("a jump over a short function is an error once it is there") {
  const finding overrun =
      expect_fault({"error patch-overrun", "error lost-events"},
                   with_libfabric(preload({fixture("short_munmap")})), start, "neighbour");
  CHECK(contains(overrun.evidence, "13 bytes lies over munmap in libshort_munmap.so, which has 5"));
}

TEST_CASE("libfabric's memhooks beside jemalloc are a note") {
  const std::string job = program + start + "check";
  const finding known = expect_silence(preload({jemalloc}), job).find("known-defect");
  CHECK(known.layers == words{"libfabric-memhooks", "jemalloc"});
  CHECK_FALSE(
      expect_silence(preload({jemalloc}) + shell_cures(known).at(0), job).has("known-defect"));
  CHECK_FALSE(expect_silence("", job).has("known-defect"));
}

TEST_CASE("Debian's libfabric, only loaded, is dormant") {
  const report made = expect_silence("", subject() + "open=libfabric.so.1 check");
  CHECK(made.state("libfabric-memhooks") == "dormant");
  CHECK(made.version("libfabric-memhooks") == by_release("1.17", "2.1"));
  CHECK(made.unchecked == words{});
  CHECK(contains(made.cleared, "libfabric is loaded, but does not track released memory"));
}

TEST_CASE("a libfabric whose monitors cannot be found is unchecked, and not cleared") {
  const report made =
      expect_silence("", subject() + "open=" + fixture("other_libfabric") + " check");
  CHECK(contains(made.unchecked, "not laid out as in libfabric"));
  CHECK_FALSE(contains(made.cleared, "libfabric"));
}
