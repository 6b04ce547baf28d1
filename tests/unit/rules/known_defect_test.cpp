#include <hookcheck/detail/rules/known_defect.hpp>

#include "process.hpp"

using namespace rule_tests;

TEST_CASE("a defect needs the hook in place, and a release that is certain to be too old") {
  const auto [release, count] = GENERATE(
      table<const char*, std::size_t>({{"1.9.0", 1}, {"1.14.1", 1}, {"1.15.0", 0}, {"", 0}}));
  process job;
  const object& ucm = job.load("libucm.so.0", &ucm_layer, release);
  CHECK(job.judged_by(find_known_defects) == words{});
  job.patch(mremap_entry, &ucm);
  CHECK(job.judged_by(find_known_defects).size() == count);
}

TEST_CASE("a defect of a pair needs the partner to be live") {
  process job;
  const object& jemalloc = job.load("libjemalloc.so.2", &jemalloc_layer);
  const object& fabric = job.load("libfabric.so.1", &libfabric_layer);
  job.patch(madvise_entry, &fabric);
  job.listen(&fabric).depended_on = true;
  CHECK(job.judged_by(find_known_defects) == words{});
  job.serve(malloc_entry, &jemalloc);
  CHECK(job.judged_by(find_known_defects) ==
        words{"note: libfabric's memhooks can deadlock with jemalloc"});
}

TEST_CASE("the deadlock with mimalloc is in the monitor that Open MPI feeds") {
  process job;
  const object& opal = job.load("libopen-pal.so.80", &opal_patcher_layer);
  job.serve(malloc_entry, &job.load("libmimalloc.so.2", &mimalloc_layer));
  job.patch(madvise_entry, &opal);
  listener& cache = job.listen(&job.load("libfabric.so.1", &libfabric_layer));
  cache.depended_on = true;
  CHECK(job.judged_by(find_known_defects) == words{});
  cache.fed_by = &opal;
  CHECK(job.judged_by(find_known_defects) ==
        words{"note: libfabric's imported monitor can deadlock with mimalloc"});
}

TEST_CASE("the deadlock with a GPU runtime is a warning once the cache holds GPU memory") {
  const std::string deadlock = "libfabric's memory hooks can deadlock with a GPU runtime";
  process job;
  listener& cache = job.listen(&job.load("libfabric.so.1", &libfabric_layer));
  cache.depended_on = true;
  CHECK(job.judged_by(find_known_defects) == words{});
  job.load("libcuda.so.1", &cuda_layer);
  CHECK(job.judged_by(find_known_defects) == words{"note: " + deadlock});
  cache.watches_gpu = true;
  REQUIRE(job.judged_by(find_known_defects) == words{"warning: " + deadlock});
  CHECK(job.cures() == words{"export FI_MR_CACHE_MONITOR=disabled"});
  cache.hears = hearing::by_kernel;
  CHECK(job.judged_by(find_known_defects) == words{});
}
