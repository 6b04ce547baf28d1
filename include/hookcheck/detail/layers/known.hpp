// Every layer that has a name. A new one is a file in this folder and a line here.
#pragma once

#include "../model/snapshot.hpp"
#include "cuda.hpp"
#include "glibc.hpp"
#include "guard.hpp"
#include "jemalloc.hpp"
#include "libfabric.hpp"
#include "mimalloc.hpp"
#include "opal_patcher.hpp"
#include "ptmalloc2.hpp"
#include "sanitizers.hpp"
#include "tbbmalloc.hpp"
#include "tcmalloc.hpp"
#include "ucm.hpp"
#include "valgrind.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

// An object is the first layer that it matches.
inline constexpr const layer* known_layers[] = {
    &glibc_layer,        &glibc_debug_layer, &asan_layer,           &tsan_layer,
    &valgrind_layer,     &guard_layer,       &jemalloc_layer,       &mimalloc_layer,
    &tcmalloc_layer,     &tbbmalloc_layer,   &opal_ptmalloc2_layer, &mvapich_ptmalloc2_layer,
    &opal_patcher_layer, &ucm_layer,         &ucm_cuda_layer,       &libfabric_layer,
    &cuda_layer,
};

// So is a frame.
inline constexpr const crash_signs* known_signs[] = {&ucm_cuda_signs,
                                                     &ucm_signs,
                                                     &opal_patcher_signs,
                                                     &opal_ptmalloc2_signs,
                                                     &mvapich_ptmalloc2_signs,
                                                     &libfabric_signs,
                                                     &guard_signs,
                                                     &jemalloc_signs,
                                                     &mimalloc_signs,
                                                     &tcmalloc_signs,
                                                     &tbbmalloc_signs,
                                                     &asan_signs,
                                                     &tsan_signs,
                                                     &valgrind_signs,
                                                     &glibc_debug_signs,
                                                     &glibc_signs};

/// The variables that steer them. A report shows these and no others.
inline constexpr text known_settings =
    "HOOKCHECK_GUARD GLIBC_TUNABLES MALLOC_CHECK_ MALLOC_PERTURB_ MALLOC_TRACE MALLOC_ARENA_MAX "
    "MALLOC_MMAP_MAX_ "
    "MALLOC_MMAP_THRESHOLD_ MALLOC_TOP_PAD_ MALLOC_TRIM_THRESHOLD_ LD_AUDIT LD_BIND_NOW "
    "LD_BIND_NOT LD_DYNAMIC_WEAK MALLOC_CONF MIMALLOC_PAGE_RESET MIMALLOC_PURGE_DELAY "
    "MIMALLOC_LARGE_OS_PAGES TCMALLOC_RELEASE_RATE TCMALLOC_AGGRESSIVE_DECOMMIT "
    "TBB_MALLOC_USE_HUGE_PAGES ASAN_OPTIONS TSAN_OPTIONS OMPI_MCA_memory OMPI_MCA_patcher "
    "OMPI_MCA_pml OMPI_MCA_btl OMPI_MCA_osc OMPI_MCA_mtl OMPI_MCA_mpi_leave_pinned "
    "OMPI_MCA_mpi_leave_pinned_pipeline OMPI_MCA_memory_linux_disable "
    "OMPI_MCA_opal_common_ucx_opal_mem_hooks UCX_TLS UCX_MEM_EVENTS UCX_MEM_MMAP_HOOK_MODE "
    "UCX_MEM_MALLOC_HOOKS UCX_MEM_MALLOC_RELOC UCX_MEM_CUDA_HOOK_MODE "
    "UCX_MEM_MODULE_UNLOAD_PREVENT_MODE UCX_MEMTYPE_CACHE UCX_RCACHE_ENABLE UCX_ERROR_SIGNALS "
    "FI_PROVIDER FI_MR_CACHE_MONITOR FI_MR_CACHE_MAX_COUNT MV2_USE_LAZY_MEM_UNREGISTER";

inline text layer_id(const object* owner) {
  return owner != nullptr && owner->kind != nullptr ? owner->kind->id : "unknown";
}

inline heap_role role_of(const object* owner) {
  if (is(owner, guard_layer) && owner->guard_is_idle) return heap_role::none;
  return owner != nullptr && owner->kind != nullptr ? owner->kind->heap : heap_role::none;
}

/// Whether `owner` is a layer's own library, and not a program or plugin with that layer inside.
inline bool is_layers_library(const object& owner) {
  return owner.kind != nullptr && owner.kind->library != nullptr &&
         starts_with(owner.name, owner.kind->library);
}

/// These overwrite a function without a thought for who had it before.
inline bool never_chains(const object* owner) {
  return is(owner, opal_patcher_layer) || is(owner, ucm_layer) || is(owner, libfabric_layer);
}

inline text title_of(const object* owner) {
  return owner == nullptr ? "code outside any library" : owner->title;
}

HOOKCHECK_DETAIL_COLD_END
