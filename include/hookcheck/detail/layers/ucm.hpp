// UCM, the memory event library of UCX, and its module for CUDA.
#pragma once

#include <cstdint>

#include "../model/crash_signs.hpp"
#include "../model/snapshot.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// libucm does not know its own version, so this asks the libraries of UCX that use it.
inline text ucm_version(const snapshot& process, const object& owner, arena& memory) {
  for (const object& ucs : process.objects) {
    if (!ucs.needed.contains(&owner) || !defines(ucs.image, "ucs_rcache_create")) continue;
    for (const object& ucp : process.objects) {
      const text exact =
          ucp.needed.contains(&ucs) ? version_from(ucp, "ucp_get_version_string", memory) : "";
      if (!exact.empty()) return exact;
    }
    return defines(ucs.image, "ucs_topo_get_memory_distance") ? "1.15 or newer" : "1.14 or older";
  }
  return "";
}

inline constexpr layer ucm_layer{
    "ucm",
    "UCX",
    [](const object& owner) { return defines(owner.image, "ucm_set_event_handler"); },
    heap_role::own,  // a dlmalloc, which it puts in place of `malloc` in its reloc mode
    ucm_version,
    "libucm",
};

inline constexpr layer ucm_cuda_layer{
    "ucm-cuda",
    "UCX's CUDA hook",
    [](const object& owner) { return defines(owner.image, "ucm_cudaMalloc"); },
};

inline constexpr crash_signs ucm_signs{
    &ucm_layer,
    "UCX's memory hooks",
    true,
    "libucm.* libucm-*",
    "",
    "ucm_*",
    "src/ucm/",
    "",
    "export UCX_MEM_EVENTS=n  # UCX then has no registration cache",
    "UCX is unable to handle VM_UNMAP event|rcache failed to install UCM event handler|"
    "failed to install mmap events|failed to install bistro hook for|failed to install reloc hook "
    "for|"
    "foreign block release function is NULL",
    "export OMPI_MCA_opal_common_ucx_opal_mem_hooks=1  # Open MPI then passes its events on to "
    "UCX"};

inline constexpr crash_signs ucm_cuda_signs{
    &ucm_cuda_layer,
    "UCX's CUDA hooks",
    true,
    "libucm_cuda*",
    "",
    "ucm_cu*",
    "src/ucm/cuda/",
    "",
    "export UCX_MEMTYPE_CACHE=n UCX_MEM_CUDA_HOOK_MODE=none",
    "failed to set UCM memtype event handler",
    "export UCX_MEMTYPE_CACHE=n"};

HOOKCHECK_DETAIL_COLD_END
