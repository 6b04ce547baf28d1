#include <hookcheck/detail/rules/dangling_hook.hpp>

#include "process.hpp"

using namespace rule_tests;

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

TEST_CASE("a handler that leads into nothing is named, unless the process is ending") {
  process job;
  job.signals.push(job.memory,
                   {SIGTERM, {mechanism::symbol, reach::dangling, 0x1010, nullptr, 0, 0}});
  job.closed.push(job.memory, {"/lib/other.so", 0x2000, 0x3000});
  job.closed.push(job.memory, {"/lib/gone.so", 0x1000, 0x2000});
  REQUIRE(job.judged_by(find_dangling_hooks) ==
          words{"warning: the handler of SIGTERM leads to code that is no longer there"});
  CHECK(starts_with(job.found.items[0].evidence[1], "/lib/gone.so"));

  job.is_ending = true;
  CHECK(job.judged_by(find_dangling_hooks) == words{});
}
