#include <hookcheck/detail/rules/misaligned_allocation.hpp>

#include "process.hpp"

using namespace rule_tests;

TEST_CASE("a misaligned block is laid at its heap's door, with that layer's own cure") {
  process job;
  const route& way = job.serve(memalign_entry, &job.preload("libmimalloc.so.2", &mimalloc_layer));
  job.alignment_trials = 9;
  CHECK(job.judged_by(find_misaligned_allocations) == words{});
  CHECK(job.found.cleared.contains("all 9 test blocks were aligned"));

  job.misalignments.push(job.memory, {&way, 256, 256, 0x1080, 2, 9});
  REQUIRE(job.judged_by(find_misaligned_allocations) ==
          words{"error: mimalloc returns blocks with less alignment than was asked for"});
  CHECK(job.cures() == words{"unset LD_PRELOAD", "upgrade mimalloc (microsoft/mimalloc#700)"});
  CHECK(job.found.cleared.empty());
}
