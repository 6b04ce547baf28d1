#include <hookcheck/detail/rules/bypassed_cuda_hook.hpp>

#include "process.hpp"

using namespace rule_tests;

namespace {

entry_id call(const char* name) { return known_entries.all[known_entries.index_of(name)]; }

}  // namespace

TEST_CASE("a device allocation that avoids the tracker is an error until the driver is patched") {
  process job;
  const object& driver = job.load("libcuda.so.1", &cuda_layer);
  route& way = job.serve(call("cuMemAlloc_v2"), &driver);
  route& release = job.serve(call("cuMemFree_v2"), &driver);
  listener& ucx = job.listen(&job.load("libucm.so.0", &ucm_layer));
  CHECK(job.judged_by(find_bypassed_device_hooks) == words{});

  ucx.tracks_devices = true;
  REQUIRE(job.judged_by(find_bypassed_device_hooks) ==
          words{"error: CUDA memory can be allocated without UCX being told"});
  CHECK(job.cures() == words{"export UCX_MEMTYPE_CACHE=n"});

  const object& hook = job.load("libucm_cuda.so.0", &ucm_cuda_layer);
  job.divert(way, mechanism::patch, &hook);
  CHECK(job.judged_by(find_bypassed_device_hooks) ==
        words{"error: CUDA memory can be freed without UCX being told"});
  job.divert(release, mechanism::patch, &hook);
  CHECK(job.judged_by(find_bypassed_device_hooks) == words{});

  // As under UCX 1.13, which hooks no asynchronous call.
  job.serve(call("cudaMallocAsync"), &job.load("libcudart.so.12", &cuda_layer));
  job.set("UCX_MEM_CUDA_HOOK_MODE", "bistro");
  REQUIRE(job.judged_by(find_bypassed_device_hooks).size() == 1);
  CHECK(job.cures() == words{"export UCX_MEMTYPE_CACHE=n"});
  job.divert(job.serve(call("cuMemAllocAsync"), &driver), mechanism::patch, &hook);
  CHECK(job.judged_by(find_bypassed_device_hooks) == words{});
}

TEST_CASE("a cache that asks for device frees counts only where UCX can register device memory") {
  process job;
  job.serve(call("cuMemFree_v2"), &job.load("libcuda.so.1", &cuda_layer));
  job.listen(&job.load("libucm.so.0", &ucm_layer)).caches_devices = true;
  CHECK(job.judged_by(find_bypassed_device_hooks) == words{});

  job.load("libucm_cuda.so.0", &ucm_cuda_layer);
  REQUIRE(job.judged_by(find_bypassed_device_hooks) ==
          words{"error: CUDA memory can be freed without UCX being told"});
  CHECK(job.cures() == words{"export UCX_MEMTYPE_CACHE=n UCX_MEM_EVENTS=n"});
}
