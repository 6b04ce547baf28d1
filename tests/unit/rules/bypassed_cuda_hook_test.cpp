#include <hookcheck/detail/rules/bypassed_cuda_hook.hpp>

#include "process.hpp"

TEST_CASE("a device allocation that avoids the tracker is an error until the driver is patched") {
  process job;
  route& way = job.serve(known_entries.all[known_entries.index_of("cuMemAlloc_v2")],
                         &job.load("libcuda.so.1", &cuda_layer));
  listener& ucx = job.listen(&job.load("libucm.so.0", &ucm_layer));
  CHECK(job.judged_by(find_bypassed_device_hooks) == words{});

  ucx.tracks_devices = true;
  REQUIRE(job.judged_by(find_bypassed_device_hooks) ==
          words{"error: CUDA memory can be allocated without UCX being told"});
  CHECK(job.cures() == words{"export UCX_MEMTYPE_CACHE=n"});

  job.divert(way, mechanism::patch, &job.load("libucm_cuda.so.0", &ucm_cuda_layer));
  CHECK(job.judged_by(find_bypassed_device_hooks) == words{});
}
