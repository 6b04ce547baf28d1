// UCM's modules that hook the calls to a GPU.
#pragma once

#include "cuda.hpp"
#include "level_zero.hpp"
#include "rocm.hpp"
#include "ucm.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// A module has a function for each call that its release can hook. That for CUDA has the
/// asynchronous ones from 1.14, `cuMemMap` from 1.18, and never those for per-thread streams.
inline void observe_hookable_calls(snapshot& process, arena& memory, const object& module) {
  for (const entry_point& entry : module.kind->hooked_device->entry_points) {
    if (defines(module.image, format(memory, "ucm_{}", {label_of(&entry)}).data()))
      process.hookable_device_calls.insert(memory, &entry);
  }
}

constexpr layer ucm_device_hook(const char* id, const char* name, symbol_name symbol,
                                const layer& device) {
  layer it = named_layer(id, name);
  it.symbol = symbol;
  it.device_hook_of = &ucm_layer;
  it.hooked_device = &device;
  it.observe = observe_hookable_calls;
  return it;
}

inline constexpr remedy ucm_cuda_remedies[] = {
    {purpose::track_devices, command("export UCX_MEM_CUDA_HOOK_MODE=bistro"), 0,
     "UCX_MEM_CUDA_HOOK_MODE"},
    {purpose::avoid_crash, no_device_caches},
    {purpose::answer_warning, command("export UCX_MEMTYPE_CACHE=n")}};

inline constexpr layer ucm_cuda_layer = [] {
  layer it = ucm_device_hook("ucm-cuda", "UCX's CUDA hook", "ucm_cudaMalloc", cuda_layer);
  it.remedies = ucm_cuda_remedies;
  it.signs.title = "UCX's CUDA hooks";
  it.signs.is_hook = true;
  it.signs.code = {"libucm_cuda*", "ucm_cu*"};
  it.signs.sources = "src/ucm/cuda/";
  it.signs.warnings = "failed to set UCM memtype event handler";
  it.signs.failures = "ucs_memtype_cache_delete: Assertion|Assertion `pgt_region != ";
  return it;
}();

// These two only rewrite slots, and have no other mode.
inline constexpr layer ucm_rocm_layer =
    ucm_device_hook("ucm-rocm", "UCX's ROCm hook", "ucm_hsa_amd_memory_pool_free", rocm_layer);
inline constexpr layer ucm_level_zero_layer =
    ucm_device_hook("ucm-level-zero", "UCX's Level Zero hook", "ucm_zeMemFree", level_zero_layer);

HOOKCHECK_DETAIL_PLAIN_END
