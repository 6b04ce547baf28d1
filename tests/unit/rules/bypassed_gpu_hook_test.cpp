#include <hookcheck/detail/rules/bypassed_gpu_hook.hpp>

#include "process.hpp"

using namespace rule_tests;

namespace {

entry_id call(const char* name) { return known_entries.all[known_entries.index_of(name)]; }

}  // namespace

TEST_CASE("a device allocation that avoids the tracker is an error until the driver is patched") {
  process job;
  job.found.id = "bypassed-cuda-hook";
  const object& driver = job.load("libcuda.so.1", &cuda_layer);
  route& way = job.serve(call("cuMemAlloc_v2"), &driver);
  route& release = job.serve(call("cuMemFree_v2"), &driver);
  listener& ucx = job.listen(&job.load("libucm.so.0", &ucm_layer));
  CHECK(job.judged_by(find_bypassed_trackers) == words{});

  ucx.tracks_devices = true;
  REQUIRE(job.judged_by(find_bypassed_trackers) ==
          words{"error: CUDA memory can be allocated without UCX being told"});
  CHECK(job.cures() == words{"export UCX_MEMTYPE_CACHE=n"});

  const object& hook = job.load("libucm_cuda.so.0", &ucm_cuda_layer);
  job.divert(way, mechanism::patch, &hook);
  CHECK(job.judged_by(find_bypassed_trackers) ==
        words{"error: CUDA memory can be freed without UCX being told"});
  job.divert(release, mechanism::patch, &hook);
  CHECK(job.judged_by(find_bypassed_trackers) == words{});

  // As under UCX 1.13, which hooks no asynchronous call.
  job.serve(call("cudaMallocAsync"), &job.load("libcudart.so.12", &cuda_layer));
  job.set("UCX_MEM_CUDA_HOOK_MODE", "bistro");
  REQUIRE(job.judged_by(find_bypassed_trackers).size() == 1);
  CHECK(job.cures() == words{"export UCX_MEMTYPE_CACHE=n"});
  job.divert(job.serve(call("cuMemAllocAsync"), &driver), mechanism::patch, &hook);
  CHECK(job.judged_by(find_bypassed_trackers) == words{});
}

TEST_CASE("a cache that asks for device frees counts only where UCX can register device memory") {
  process job;
  job.found.id = "bypassed-cuda-hook";
  job.serve(call("cuMemFree_v2"), &job.load("libcuda.so.1", &cuda_layer));
  job.listen(&job.load("libucm.so.0", &ucm_layer)).caches_devices = true;
  CHECK(job.judged_by(find_bypassed_trackers) == words{});

  job.load("libucm_cuda.so.0", &ucm_cuda_layer);
  REQUIRE(job.judged_by(find_bypassed_trackers) ==
          words{"error: CUDA memory can be freed without UCX being told"});
  CHECK(job.cures() == words{"export UCX_MEMTYPE_CACHE=n UCX_MEM_EVENTS=n"});
}

TEST_CASE("HIP is judged by the calls that the program makes, and by its own slots for them") {
  process job;
  job.found.id = "bypassed-gpu-hook";
  const object& driver = job.load("libhsa-runtime64.so.1", &rocm_layer);
  object& hip = job.load("libamdhip64.so.6", &rocm_layer);
  for (const char* name : {"hipFree", "hipMemUnmap"}) hip.defined.push(job.memory, call(name));
  const object& hook = job.load("libucm_rocm.so.0", &ucm_rocm_layer);
  job.listen(&job.load("libucm.so.0", &ucm_layer)).caches_devices = true;
  job.serve(call("hipFree"), &hip);
  route& release = job.serve(call("hsa_amd_memory_pool_free"), &hook);
  release.callers[0] = job.serve(call("hsa_amd_vmem_unmap"), &driver).callers[0] = &hip;
  CHECK(job.judged_by(find_bypassed_gpu_hooks) ==
        words{"note: ROCm memory can be freed without UCX being told"});

  const words missed = {"error: ROCm memory can be freed without UCX being told"};
  SECTION("a call that UCX never hooks") {
    job.serve(call("hipMemUnmap"), &hip);
    REQUIRE(job.judged_by(find_bypassed_gpu_hooks) == missed);
    CHECK(job.cures() == words{"export UCX_MEMTYPE_CACHE=n UCX_MEM_EVENTS=n"});
  }
  SECTION("a slot of HIP that was not rewritten") {
    release.hops[0].owner = &driver;
    job.set("UCX_MEM_CUDA_HOOK_MODE", "none");
    job.hookable_device_calls.push(job.memory, release.entry);
    REQUIRE(job.judged_by(find_bypassed_gpu_hooks) == missed);
    CHECK(job.cures() == words{"export UCX_MEMTYPE_CACHE=n UCX_MEM_EVENTS=n"});
  }
}

TEST_CASE("a UCX that hooks one kind of GPU is not blamed for another") {
  process job;
  job.found.id = "bypassed-gpu-hook";
  job.serve(call("zeMemFreeExt"), &job.load("libze_loader.so.1", &level_zero_layer));
  job.listen(&job.load("libucm.so.0", &ucm_layer)).tracks_devices = true;
  job.load("libucm_cuda.so.0", &ucm_cuda_layer);
  CHECK(job.judged_by(find_bypassed_gpu_hooks) == words{});

  job.load("libucm_ze.so.0", &ucm_level_zero_layer);
  CHECK(job.judged_by(find_bypassed_gpu_hooks) ==
        words{"error: Level Zero memory can be freed without UCX being told"});
}
