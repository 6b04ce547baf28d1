#include <hookcheck/detail/rules/stale_transfer.hpp>

#include "process.hpp"

using namespace rule_tests;

namespace {

transfer stale_after(entry_id call, bool is_one_sided) {
  return {
      label_of(call), {call, nullptr}, false, is_one_sided, true, {}, {4096, 4096, 0, 0, 1}, {}};
}

}  // namespace

TEST_CASE("a cache that serves only one-sided transfers explains only those") {
  const bool is_one_sided = GENERATE(false, true);
  process job;
  const route& way = job.patch(munmap_entry, &job.load("libucm.so.0", &ucm_layer));
  listener& cache = job.listen(&job.load("libopen-pal.so.80", &opal_patcher_layer));
  cache.depended_on = job.uses_windows = true;
  cache.use.carries = traffic::one_sided;
  cache.deliveries.push(job.memory, {&way, false, true});
  job.transfers.push(job.memory, stale_after(munmap_entry, is_one_sided));
  REQUIRE(job.judged_by(find_stale_transfers) ==
          words{is_one_sided ? "error: one-sided transfers carry old bytes after munmap"
                             : "error: messages carry old bytes after munmap"});
  CHECK(job.found.items[0].cures[0].is_command == is_one_sided);
}

TEST_CASE("old bytes after shmdt are put down to Open MPI's patcher, if that has the call") {
  process job;
  const object& ucm = job.load("libucm.so.0", &ucm_layer);
  route& way = job.patch(shmdt_entry, &job.load("libopen-pal.so.40", &opal_patcher_layer));
  job.listen(&ucm).depended_on = true;
  job.transfers.push(job.memory, stale_after(shmdt_entry, false));
  REQUIRE(job.judged_by(find_stale_transfers).size() == 1);
  CHECK(job.cures() == words{"export OMPI_MCA_memory=^patcher"});

  way.hops[1].owner = &ucm;
  REQUIRE(job.judged_by(find_stale_transfers).size() == 1);
  CHECK_FALSE(job.found.items[0].cures[0].is_command);
}
