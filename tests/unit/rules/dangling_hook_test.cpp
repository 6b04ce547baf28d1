#include <hookcheck/detail/rules/dangling_hook.hpp>

#include "process.hpp"

TEST_CASE("a route into nothing is an error, and a setting that explains it is the first cure") {
  process job;
  route& way = job.patch(munmap_entry, nullptr);
  CHECK(job.judged_by(find_dangling_hooks) == words{});

  way.hops[1].state = reach::dangling;
  REQUIRE(job.judged_by(find_dangling_hooks) ==
          words{"error: munmap leads to code that is no longer there"});
  CHECK_FALSE(job.found.items[0].cures[0].is_command);

  job.set("UCX_MEM_MODULE_UNLOAD_PREVENT_MODE", "none");
  job.judged_by(find_dangling_hooks);
  CHECK(job.cures().at(0) == "unset UCX_MEM_MODULE_UNLOAD_PREVENT_MODE");
}
