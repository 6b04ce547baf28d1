#include <hookcheck/detail/rules/patch_overrun.hpp>

#include "process.hpp"

using namespace rule_tests;

TEST_CASE("a jump may fill its function, and no more") {
  process job;
  route& way = job.patch(munmap_entry, &job.load("libopen-pal.so.80", &opal_patcher_layer));
  way.hops[1].jump_end = 13;
  way.hops[0].function_size = 13;
  CHECK(job.judged_by(find_patch_overruns) == words{});

  way.hops[0].function_size = 12;
  REQUIRE(job.judged_by(find_patch_overruns) ==
          words{"error: Open MPI has written past the end of a function"});
  CHECK(job.cures() == words{"export OMPI_MCA_memory=^patcher"});
}
