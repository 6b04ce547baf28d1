#include <hookcheck/detail/rules/shadowed_allocator.hpp>

#include "process.hpp"

using namespace rule_tests;

TEST_CASE("an allocator behind another is a note, and its cure keeps the other") {
  process job;
  job.serve(malloc_entry, &job.preload("libjemalloc.so.2", &jemalloc_layer));
  CHECK(job.judged_by(find_shadowed_allocators) == words{});

  job.preload("libtcmalloc.so.4", &tcmalloc_layer);
  REQUIRE(job.judged_by(find_shadowed_allocators) ==
          words{"note: tcmalloc is loaded, but jemalloc serves malloc"});
  CHECK(job.cures() == words{"export LD_PRELOAD=libjemalloc.so.2"});
}
