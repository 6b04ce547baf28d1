#include <hookcheck/detail/rules/dead_hook.hpp>

#include "process.hpp"

using namespace rule_tests;

TEST_CASE("a hook variable that no route goes through is a warning") {
  process job;
  const object& tracer = job.load("libtracer.so");
  route& way = job.serve(malloc_entry, job.libc);
  const hop hook{mechanism::hook_variable, reach::code, address_of(&tracer), &tracer, 0, 0};
  job.hook_variables.push(job.memory, {"__malloc_hook", malloc_entry, 0, hook});
  REQUIRE(job.judged_by(find_dead_hooks) ==
          words{"warning: libtracer.so set __malloc_hook, which nothing calls"});
  CHECK(job.cures() == words{"export LD_PRELOAD=libc_malloc_debug.so.0"});

  job.divert(way, mechanism::hook_variable, &tracer);
  CHECK(job.judged_by(find_dead_hooks) == words{});
}
