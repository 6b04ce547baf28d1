#include <hookcheck/detail/rules/displaced_hook.hpp>

#include "process.hpp"

using namespace rule_tests;

TEST_CASE("an overwritten hook is an error if the new owner never chains, and else a warning") {
  const bool is_known = GENERATE(true, false);
  process job;
  const object& victim = job.load("libtracer.so");
  const route& way =
      job.patch(munmap_entry, &job.load("libhook.so", is_known ? &ucm_layer : nullptr));
  CHECK(job.judged_by(find_displaced_hooks) == words{});

  job.displacements.push(job.memory, {&victim, &way, last_hop(way)});
  CHECK(job.judged_by(find_displaced_hooks) ==
        words{is_known ? "error: UCX has overwritten a hook of libtracer.so"
                       : "warning: libhook.so has overwritten a hook of libtracer.so"});

  job.listen(&victim);  // on which nothing depends
  CHECK(job.judged_by(find_displaced_hooks) == words{});
}
