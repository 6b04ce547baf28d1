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
  CHECK(clears(job,
               "libfabric was told of each test page that was released, by munmap, and gets the "
               "calls to brk"));
  CHECK_FALSE(clears(job,
                     "libfabric was told of each test page that was released, by munmap, and gets "
                     "the calls to brk "));

  job.trimming->callers.push(job.memory, job.program);
  CHECK(job.errors() == deaf_to_trimming);
}

TEST_CASE("an sbrk that nobody has patched goes on to the patch on brk") {
  over_libfabric job;
  job.trimming->hops.clear();
  job.divert(*job.trimming, mechanism::symbol, job.libc);
  CHECK(job.errors() == words{});
  CHECK(clears(job, "gets the calls to brk and sbrk"));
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

TEST_CASE("where UCX has a sound cache, the deaf one can go in its place") {
  over_libfabric job;
  job.ucx->depended_on = job.ucx->deliveries[0].arrived = true;
  REQUIRE(job.errors() == deaf_to_trimming);
  CHECK(job.cures() == words{"export UCX_MEM_EVENTS=n", "export FI_MR_CACHE_MAX_COUNT=0"});
}

TEST_CASE("the end of libfabric's cache is the switch that suits its provider") {
  const auto [provider, is_fed, line] = GENERATE(table<const char*, bool, std::string>({
      {"verbs", false, "export FI_MR_CACHE_MAX_COUNT=0"},
      {"cxi", false, "export FI_MR_CACHE_MONITOR=disabled"},
      {"cxi", true, "export OMPI_MCA_memory=^patcher; export FI_MR_CACHE_MONITOR=disabled"},
      {"efa", true, "export FI_EFA_MR_CACHE_ENABLE=0"},
      {"opx", true, "export FI_OPX_TID_DISABLE=1"},
  }));
  over_libfabric job;
  if (!is_fed) job.cache->fed_by = nullptr;
  job.cache->providers.push(job.memory, provider);
  job.ucx->depended_on = job.ucx->deliveries[0].arrived = true;
  REQUIRE(job.errors() == deaf_to_trimming);
  CHECK(job.cures() == words{"export UCX_MEM_EVENTS=n", line});
}

TEST_CASE("no cure has EFA or OPX go without a monitor") {
  const auto [provider, first] = GENERATE(table<const char*, std::string>({
      {"verbs", "export FI_MR_CACHE_MONITOR=disabled"},
      {"efa", "export FI_EFA_MR_CACHE_ENABLE=0"},
      {"opx", "export UCX_MEM_EVENTS=n"},
  }));
  process job;
  job.listeners.reserve(job.memory, 2);
  const object& fabric = job.load("libfabric.so.1", &libfabric_layer);
  listener& ucx = job.listen(&job.load("libucm.so.0", &ucm_layer));
  ucx.depended_on = true;
  ucx.deliveries.push(job.memory, {&job.patch(munmap_entry, &fabric), false, true});
  listener& cache = job.listen(&fabric);
  cache.depended_on = true;
  cache.providers.push(job.memory, provider);
  REQUIRE(job.judged_by(find_lost_events).size() == 1);
  CHECK(job.cures().at(0) == first);
}

TEST_CASE("the end of UCX's events keeps gdr_copy from 1.18 on") {
  const auto [release, more] = GENERATE(
      table<const char*, std::string>({{"1.17.0", ""}, {"1.18.0", " UCX_GDR_COPY_RCACHE=n"}}));
  process job;
  job.load("libuct_cuda_gdrcopy.so.0");
  listener& ucx = job.listen(&job.load("libucm.so.0", &ucm_layer, release));
  ucx.depended_on = true;
  ucx.deliveries.push(job.memory, {&job.serve(munmap_entry, job.libc), false, true});
  REQUIRE(job.judged_by(find_lost_events).size() == 1);
  CHECK(job.cures() == words{"export UCX_MEM_EVENTS=n" + more});
}

TEST_CASE("where two caches are deaf, each cure mends both") {
  over_libfabric job;
  job.ucx->depended_on = true;
  REQUIRE(job.errors().size() == 2);
  CHECK(job.cures() == words{"export UCX_MEM_EVENTS=n"});
  CHECK(job.found.items[1].cures[0].words ==
        "export OMPI_MCA_memory=^patcher; export FI_MR_CACHE_MONITOR=disabled; export "
        "FI_MR_CACHE_MAX_COUNT=0");

  job.cache->providers.push(job.memory, "cxi");
  REQUIRE(job.errors().size() == 2);
  CHECK(job.found.items[1].cures[0].words ==
        "export OMPI_MCA_memory=^patcher; export FI_MR_CACHE_MONITOR=disabled");
}

TEST_CASE("a deaf cache is an error only if a transfer of this job can use it") {
  over_libfabric job;
  job.ucx->depended_on = job.ucx->deliveries[0].arrived = true;
  job.cache->use = {traffic::none, "", &job.opal, {}};
  job.cache->use.components.push(job.memory, "ofi");
  job.uses_windows = true;
  CHECK(job.errors() == words{});
  CHECK(job.cures() == words{"export OMPI_MCA_btl=^ofi", "export FI_MR_CACHE_MAX_COUNT=0"});

  job.cache->use.carries = traffic::one_sided;
  REQUIRE(job.errors() == deaf_to_trimming);
  CHECK(job.cures() == words{"export OMPI_MCA_btl=^ofi", "export FI_MR_CACHE_MAX_COUNT=0",
                             "export UCX_MEM_EVENTS=n"});
  job.uses_windows = false;
  CHECK(job.errors() == words{});
}

TEST_CASE("a repair that passes on only some events leaves the error, and says so") {
  over_libfabric job;
  const route& advising = job.patch(madvise_entry, &job.preload("libtracer.so"));
  job.cache->deliveries.push(job.memory, {&advising, false, true});
  job.cache->deliveries.push(job.memory, {job.trimming, true, false});
  job.relays.push(job.memory, {&job.ucm, &job.opal});
  REQUIRE(job.errors() == words{"error: libfabric is not told when memory is unmapped"});
  const range<text> evidence = job.found.items[0].evidence;
  CHECK(evidence[evidence.size() - 1] == "a repair tells it of other calls that it missed");
}

TEST_CASE("a missed mmap is an error only if an allocator makes that call") {
  process job;
  const object& tracer = job.preload("libtracer.so");
  listener& ucx = job.listen(&job.load("libucm.so.0", &ucm_layer));
  route& mapping = job.serve(mmap64_entry, &tracer);
  ucx.depended_on = true;
  ucx.deliveries.push(job.memory, {&mapping, false, true});
  CHECK(job.judged_by(find_lost_events) ==
        words{"note: UCX is not told when memory is mapped over"});
  mapping.callers.push(job.memory, &job.load("libjemalloc.so.2", &jemalloc_layer));
  CHECK(job.judged_by(find_lost_events) == words{"error: UCX is not told when memory is unmapped"});
}

TEST_CASE("a btl is left out of the selection that the job has") {
  const auto [selection, line] = GENERATE(table<const char*, const char*>(
      {{"", "^ofi"}, {"^openib", "^openib,ofi"}, {"self,ofi,sm", "self,sm"}, {"^ofi", "^ofi"}}));
  arena memory;
  const text unwanted[] = {"ofi"};
  CHECK(without_btls(selection, unwanted, memory) == std::string{"export OMPI_MCA_btl="} + line);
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
