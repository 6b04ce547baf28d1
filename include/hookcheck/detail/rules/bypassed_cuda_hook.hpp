// bypassed-cuda-hook: CUDA allocations can avoid the hook that tracks them.
#pragma once

#include "../layers/known.hpp"
#include "../model/queries.hpp"
#include "cures.hpp"
#include "draft.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool reaches_ucm(const route& way) {
  return is(last_hop(way).owner, ucm_cuda_layer) || is(last_hop(way).owner, ucm_layer);
}

/// A patch in the driver catches every caller, since every runtime ends there.
inline bool driver_is_patched(const snapshot& process) {
  constexpr entry_id allocation = entry_named("cuMemAlloc_v2");
  for (const route& way : routes_of(process, allocation)) {
    if (last_hop(way).how == mechanism::patch && reaches_ucm(way)) return true;
  }
  return false;
}

/// UCX remembers which addresses are on a device, and takes any that it has not heard of for host
/// memory (openucx/ucx#3210).
inline void find_bypassed_cuda_hooks(const snapshot& process, findings& out) {
  bool tracked = false;
  for (const listener& ear : process.listeners) tracked = tracked || ear.tracks_devices;
  if (!tracked || process.host.cuda.empty()) return;
  if (driver_is_patched(process))
    return out.clear("UCX has patched the CUDA driver, so it sees every allocation");

  list<const object*> unseen;
  list<const object*> static_runtimes;
  list<const route*> open_routes;
  for (const object& each : process.objects) {
    if (each.has_static_cudart) static_runtimes.push(out.memory, &each);
  }
  bool hooked = false;
  for (const route& way : process.routes) {
    if (call_of(way.entry) != signature::device_allocation) continue;
    hooked = hooked || reaches_ucm(way);
    for (const object* caller : way.callers) {
      if (reaches_ucm(way) || caller->kind != nullptr) continue;
      unseen.insert(out.memory, caller);
      open_routes.insert(out.memory, &way);
    }
  }
  // A static runtime shows that the program uses CUDA, and not that it allocates.
  const severity level = !unseen.empty()           ? severity::error
                         : static_runtimes.empty() ? severity::note
                                                   : severity::warning;
  draft bypass{out, "bypassed-cuda-hook", level};
  bypass.layer(first_object(process, ucm_cuda_layer) != nullptr
                   ? first_object(process, ucm_cuda_layer)
                   : first_object(process, ucm_layer));
  for (const route* way : open_routes) bypass.route(*way);
  bypass.proof(
      hooked ? "UCX tracks device memory by rewritten slots alone, which calls through dlsym avoid"
             : "UCX tracks device memory, and has no hook on its allocation");
  if (!unseen.empty())
    bypass.proof("the calls of {} go straight to CUDA", {names_of(out.memory, unseen)});
  if (!static_runtimes.empty()) {
    bypass.proof("{} has the CUDA runtime linked in, which calls the driver through no slot",
                 {names_of(out.memory, static_runtimes)});
  }
  if (!setting_of(process, "UCX_MEM_CUDA_HOOK_MODE").empty())
    bypass.cure("export UCX_MEM_CUDA_HOOK_MODE=bistro");
  bypass.cure("export UCX_MEMTYPE_CACHE=n");
  if (hooked && !static_runtimes.empty()) bypass.cure("link with nvcc -cudart shared");
  bypass.submit("UCX takes such device memory for host memory, and crashes when it copies from it",
                "CUDA memory can be allocated without UCX being told");
}

HOOKCHECK_DETAIL_COLD_END
