#include <hookcheck/detail/rules/split_heap.hpp>

#include "process.hpp"

using namespace rule_tests;

TEST_CASE(
    "an entry point that is left to another heap is an error only while something imports it") {
  process job;
  const object& jemalloc = job.preload("libjemalloc.so.2", &jemalloc_layer);
  job.serve(malloc_entry, &jemalloc);
  job.serve(free_entry, &jemalloc);
  CHECK(job.judged_by(find_split_heaps) == words{});

  route& stray = job.serve(common_entry("pvalloc"), job.libc);
  REQUIRE(job.judged_by(find_split_heaps) ==
          words{"error: blocks can cross between the heaps of jemalloc and glibc"});
  CHECK(job.cures() == words{"unset LD_PRELOAD"});

  stray.callers.clear();
  CHECK(job.judged_by(find_split_heaps) == words{"note: jemalloc leaves pvalloc to glibc"});
}

TEST_CASE("the families of new and of malloc may be on different heaps") {
  process job;
  const object& tcmalloc = job.load("libtcmalloc.so.4", &tcmalloc_layer);
  job.serve(malloc_entry, job.libc);
  job.serve(free_entry, job.libc);
  for (const trait direction : {allocates, frees})
    job.serve(plainest_of(family::scalar_new, direction), &tcmalloc);
  CHECK(job.judged_by(find_split_heaps) == words{});
}
