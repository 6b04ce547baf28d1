#include <hookcheck/detail/probe/untried_ways.hpp>
#include <hookcheck/detail/rules/lost_events.hpp>

#include "process.hpp"

using namespace rule_tests;

namespace {

bool clears(const process& job, text part) {
  for (const text line : job.found.cleared) {
    if (contains(line, part)) return true;
  }
  return false;
}

/// Open MPI has patched over UCX, which keeps `sbrk`, and feeds a cache of libfabric.
struct over_libfabric : process {
  over_libfabric() {
    listeners.reserve(memory, 4);
    const route& unmapping = patch(munmap_entry, &opal);
    patch(brk_entry, &opal);
    trimming = &patch(sbrk_entry, &ucm);
    trimming->callers.clear();
    allocation = &serve(malloc_entry, libc);
    cache = &listen(&load("libfabric.so.1", &libfabric_layer));
    cache->depended_on = true;
    cache->fed_by = &opal;
    cache->deliveries.push(memory, {&unmapping, true, true});
    listen(&opal).deliveries.push(memory, {&unmapping, true, true});
    ucx = &listen(&ucm);
    ucx->deliveries.push(memory, {&unmapping, false, true});
  }

  words errors() {
    judge_untried_ways(*this, memory);
    words all;
    for (const std::string& line : judged_by(find_lost_events)) {
      if (line.rfind("note", 0) != 0) all.push_back(line);
    }
    return all;
  }

  const object& opal = load("libopen-pal.so.80", &opal_patcher_layer);
  const object& ucm = load("libucm.so.0", &ucm_layer);
  route* trimming;
  route* allocation;
  listener* cache;
  listener* ucx;
};

const words deaf_to_trimming = {"error: libfabric is not told when the heap is trimmed"};

}  // namespace

TEST_CASE("an unmap that does not arrive is an error only if something depends on the listener") {
  process job;
  const route& way = job.patch(munmap_entry, &job.load("libopen-pal.so.80", &opal_patcher_layer));
  listener& ucx = job.listen(&job.load("libucm.so.0", &ucm_layer));
  ucx.deliveries.push(job.memory, {&way, false, true});
  CHECK(job.judged_by(find_lost_events) == words{"note: UCX is not told when memory is unmapped"});

  ucx.depended_on = true;
  job.listen(last_hop(way).owner);
  job.set("OMPI_MCA_btl", "self,uct,sm");
  REQUIRE(job.judged_by(find_lost_events) ==
          words{"error: UCX is not told when memory is unmapped"});
  CHECK(job.cures() == words{"export OMPI_MCA_memory=^patcher", "export OMPI_MCA_btl=self,sm"});

  ucx.deliveries[0].arrived = true;
  CHECK(job.judged_by(find_lost_events) == words{});
}

TEST_CASE("the cure that ends UCX's caches is one that works in every release") {
  process job;
  listener& ucx = job.listen(&job.load("libucm.so.0", &ucm_layer, GENERATE("1.9.0", "1.22.0")));
  ucx.depended_on = true;
  ucx.deliveries.push(job.memory, {&job.serve(munmap_entry, job.libc), false, true});
  REQUIRE(job.judged_by(find_lost_events).size() == 1);
  CHECK(job.cures() == words{"export UCX_MEM_EVENTS=n"});
}

TEST_CASE("a cache that misses sbrk is an error while glibc's heap serves, and is not cleared") {
  over_libfabric job;
  REQUIRE(job.errors() == deaf_to_trimming);
  CHECK(job.cures() == words{"export UCX_MEM_EVENTS=n"});
  CHECK_FALSE(clears(job, "hears"));
}

TEST_CASE("with another heap it is an error only if something imports sbrk") {
  over_libfabric job;
  const object& jemalloc = job.load("libjemalloc.so.2", &jemalloc_layer);
  job.allocation->hops[0].owner = &jemalloc;
  job.trimming->callers.push(job.memory, &jemalloc);
  CHECK(job.errors() == words{});
  CHECK(clears(job, "libfabric hears every test unmap, by munmap, and is on the route of brk"));
  CHECK_FALSE(
      clears(job, "libfabric hears every test unmap, by munmap, and is on the route of brk "));

  job.trimming->callers.push(job.memory, job.program);
  CHECK(job.errors() == deaf_to_trimming);
}

TEST_CASE("an sbrk that nobody has patched goes on to the patch on brk") {
  over_libfabric job;
  job.trimming->hops.clear();
  job.divert(*job.trimming, mechanism::symbol, job.libc);
  CHECK(job.errors() == words{});
  CHECK(clears(job, "is on the route of brk and sbrk"));
}

TEST_CASE("a call that a release does not hook at all is no alarm, and is not cleared") {
  process job;
  const object& opal = job.load("libopen-pal.so.40", &opal_patcher_layer);
  listener& cache = job.listen(&opal);
  cache.depended_on = true;
  cache.deliveries.push(job.memory, {&job.serve(mmap_entry, job.libc), false, true});
  cache.deliveries.push(job.memory, {&job.patch(munmap_entry, &opal), true, true});
  judge_untried_ways(job, job.memory);
  CHECK(job.judged_by(find_lost_events) == words{});
  CHECK(clears(job, "by munmap"));
  CHECK_FALSE(clears(job, "mmap"));
}

TEST_CASE("userfaultfd is offered only where it is known to work") {
  over_libfabric job;
  job.cache->fed_by = nullptr;
  job.cache->kernel_could_tell = true;
  REQUIRE(job.errors() == deaf_to_trimming);
  CHECK(job.cures() == words{"export UCX_MEM_EVENTS=n", "export FI_MR_CACHE_MONITOR=userfaultfd"});
}

TEST_CASE("where UCX has a sound cache, the deaf one can go in its place") {
  over_libfabric job;
  job.ucx->depended_on = job.ucx->deliveries[0].arrived = true;
  REQUIRE(job.errors() == deaf_to_trimming);
  CHECK(job.cures() == words{"export UCX_MEM_EVENTS=n", "export FI_MR_CACHE_MAX_COUNT=0"});
}

TEST_CASE("where two caches are deaf, each cure mends both") {
  over_libfabric job;
  job.ucx->depended_on = job.cache->kernel_could_tell = true;
  REQUIRE(job.errors().size() == 2);
  CHECK(job.cures() == words{"export UCX_MEM_EVENTS=n",
                             "export FI_MR_CACHE_MONITOR=userfaultfd; export UCX_MEM_EVENTS=n"});
}

TEST_CASE("a process without MPI clears nothing of MPI's hooks") {
  process job;
  job.judged_by(find_lost_events);
  CHECK(job.found.cleared.empty());

  listener& opal = job.listen(&job.load("libopen-pal.so.80", &opal_patcher_layer));
  job.judged_by(find_lost_events);
  CHECK_FALSE(clears(job, "no conflict"));
  opal.is_at_work = true;
  job.judged_by(find_lost_events);
  CHECK(clears(job, "no conflict"));
}
