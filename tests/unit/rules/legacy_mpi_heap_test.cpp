#include <hookcheck/detail/rules/legacy_mpi_heap.hpp>

#include "process.hpp"

using namespace rule_tests;

TEST_CASE("an MPI's own heap is a warning once calls reach it") {
  process job;
  const object& opal = job.load("libopen-pal.so.13", &opal_ptmalloc2_layer);
  route& way = job.serve(malloc_entry, job.libc);
  CHECK(job.judged_by(find_legacy_mpi_heaps) == words{});
  CHECK(job.found.cleared.contains("Open MPI's ptmalloc2 is loaded, but serves nothing"));

  job.divert(way, mechanism::hook_variable, &opal);
  REQUIRE(job.judged_by(find_legacy_mpi_heaps) ==
          words{"warning: Open MPI's ptmalloc2 has replaced the heap"});
  CHECK(job.cures().at(0) == "export OMPI_MCA_memory_linux_disable=1");
}
