// AMD's ROCr, which is the driver's library, and the HIP runtime above it. Neither is ever called.
#pragma once

#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

constexpr entry_point rocm_call(symbol_name name, unsigned traits) {
  return {name, family::device, traits, nullptr,
          name.spelling[1] == 'i' ? "the HIP runtime calls" : "the ROCr calls"};
}

// HIP's calls stand in the same order as those of ROCr in which they end.
inline constexpr entry_point rocm_entry_points[] = {
    rocm_call("hipMalloc", allocates_on_device),
    rocm_call("hipFree", frees_on_device),
    rocm_call("hipMemMap", allocates_on_device),
    rocm_call("hipMemUnmap", frees_on_device),

    rocm_call("hsa_amd_memory_pool_allocate", allocates_on_device | plainest),
    rocm_call("hsa_amd_memory_pool_free", frees_on_device | plainest),
    rocm_call("hsa_amd_vmem_map", allocates_on_device),
    rocm_call("hsa_amd_vmem_unmap", frees_on_device),
};

inline constexpr layer rocm_layer = [] {
  layer it = named_layer("rocm", "ROCm");
  it.symbol = "hsa_init";
  it.matches = [](const object& owner) { return defines(owner.image, "hipRuntimeGetVersion"); };
  it.entry_points = rocm_entry_points;
  it.driver_call = [](entry_id entry) { return entry < rocm_entry_points + 4 ? entry + 4 : entry; };
  it.bypass_finding = "bypassed-gpu-hook";
  it.is_installed = [](arena& /*memory*/) { return can_access("/dev/kfd", F_OK); };
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
