// Merging the reports of many ranks.
#include <catch2/catch.hpp>
#include <hookcheck/detail/job/job_result.hpp>
#include <map>
#include <random>
#include <support/simulated_job.hpp>

using namespace hookcheck;
using namespace hookcheck::detail;

namespace {

rank_set ranks_where(std::uint32_t size, std::uint32_t per_host, bool (*member)(std::uint32_t)) {
  rank_set all{};
  for (std::uint32_t rank = 0; rank < size; ++rank) {
    if (member(rank))
      all = united(all, single_rank(rank, "node" + std::to_string(rank / per_host)));
  }
  return all;
}

result with_finding(arena& memory, severity level, text summary) {
  result report{};
  report.host.name = "node";
  finding found{};
  found.id = "split-heap";
  found.level = level;
  found.summary = summary;
  report.findings.push(memory, found);
  return report;
}

}  // namespace

TEST_CASE("ranks are told as ranges, with their hosts") {
  arena memory;
  CHECK(describe_ranks(memory, ranks_where(128, 64, [](std::uint32_t rank) { return rank < 127; }),
                       "") == "ranks 0-126 on 2 hosts");
  CHECK(describe_ranks(memory, ranks_where(8, 8, [](std::uint32_t rank) { return rank != 3; }),
                       "n1") == "ranks 0-2, 4-7 on n1");
  CHECK(contains(
      describe_ranks(memory,
                     ranks_where(100, 100, [](std::uint32_t rank) { return rank % 2 == 0; }), "n1"),
      "28, 30 and 34 more"));
  CHECK(describe_ranks(memory, ranks_where(2000, 4, [](std::uint32_t) { return true; }), "") ==
        "ranks 0-1999 on 256 hosts or more");
}

TEST_CASE("each finding of a random job comes out once, with just its ranks") {
  std::mt19937 random{4};
  const text summaries[] = {"a", "b:1", "12:c"};
  for (int round = 0; round < 200; ++round) {
    arena memory;
    std::vector<result> ranks(random() % 30 + 1);
    std::map<text, rank_set> expected;
    for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
      ranks[rank].host.name = "node";
      for (const text summary : summaries) {
        if (random() % 2 == 0) continue;
        ranks[rank].findings.push(memory,
                                  with_finding(memory, severity::error, summary).findings[0]);
        expected[summary] = united(expected[summary], single_rank(rank, "node"));
      }
    }
    const job_result job = support::simulate_job(memory, ranks);
    REQUIRE(job.merged.findings.size() == expected.size());
    for (const finding& found : job.merged.findings) {
      REQUIRE(found.where == describe_ranks(memory, expected.at(found.summary), "node"));
    }
  }
}

TEST_CASE("among too many distinct reports the errors are kept, and the rest is unchecked") {
  arena memory;
  std::vector<result> ranks;
  ranks.reserve(100);
  for (int rank = 0; rank < 100; ++rank) {
    ranks.push_back(with_finding(memory, rank == 99 ? severity::error : severity::note,
                                 format(memory, "{}", {rank})));
  }
  const job_result job = support::simulate_job(memory, ranks);
  CHECK(job.merged.findings[0].where == "rank 99 on node");
  REQUIRE(job.merged.unchecked.size() == 1);
  CHECK(job.merged.unchecked[0].what == "the reports of 68 ranks");
}
