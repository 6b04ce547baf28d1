// Who had a hand in a fault: an allocator, a hook, an MPI component or the launcher.
#pragma once

#include "frames.hpp"

HOOKCHECK_DETAIL_BEGIN

struct suspect {
  const frame* at;    ///< null if there is no suspect
  const layer* kind;  ///< null for an allocator or a hook that we do not know
};

/// The first frame from `fault` on that is not the runtime's, or the end.
inline const frame* first_own_frame(const list<frame>& frames, const frame* fault) {
  while (fault != frames.end() && is_runtime(*fault)) ++fault;
  return fault;
}

/// The allocator that faulted, itself or in a helper such as `memcpy`.
inline suspect find_allocator(const list<frame>& frames, const frame* fault) {
  const frame* own = first_own_frame(frames, fault);
  for (const frame* one = fault; one != frames.end() && one <= own; ++one) {
    const layer* kind = layer_of(*one);
    if (kind != nullptr && kind->signs.is_hook) break;
    if (kind != nullptr || is_heap_function(*one)) return {one, kind};
  }
  // An allocator that is linked into a program has static functions with names of all kinds.
  for (const frame* one = own; one != frames.end() && one < own + 4 && share_library(*one, *own);
       ++one) {
    const layer* kind = layer_of(*one);
    if (kind != nullptr && !kind->signs.is_hook && !kind->signs.code.functions.empty() &&
        !is_runtime(*one))
      return {one, kind};
  }
  return {};
}

/// The hook that was running at the fault, be it in the hook itself or in a callback.
inline suspect find_hook(const list<frame>& frames, const frame* fault) {
  const frame* own = first_own_frame(frames, fault);
  suspect found{};
  for (const frame* one = fault; one != frames.end(); ++one) {
    const bool is_loader = matches("ld-* libdl.so* libdl-2*", library_of(*one)) ||
                           matches("dlopen* _dl_*", plain_name(one->function));
    // A hook may also wrap `dlopen`, and has no part in what a library's constructor then does.
    if ((one > own && is_loader) || is_trampoline(*one)) break;
    const layer* kind = layer_of(*one);
    const bool is_hook = kind != nullptr && kind->signs.is_hook;
    if (found.at != nullptr && (!is_hook || !share_library(*one, *found.at))) return found;
    // A heap within the same library calls functions that its patcher has too.
    if (is_hook && found.at == nullptr) found = {one, kind};
    if (is_hook && kind->is_legacy_mpi_heap) found.kind = kind;
  }
  if (found.at != nullptr || own == frames.end()) return found;

  // glibc's allocator calls into another library only through a hook variable or a patch.
  const frame* caller = own;
  while (caller != frames.end() && share_library(*caller, *own)) ++caller;
  if (own->object.empty() || caller == frames.end() || !is_in_libc(*caller) ||
      !is_heap_function(*caller))
    return {};
  const layer* host = host_of(*own);
  return {own, host != nullptr && host->signs.is_hook ? host : nullptr};
}

/// The component that faulted, itself or in a network library that it called.
inline component find_component(const list<frame>& frames, const frame* fault, arena& memory) {
  const frame* own = first_own_frame(frames, fault);
  for (const frame* one = fault; one != frames.end(); ++one) {
    for (const layer* kind : known_layers) {
      const auto component_of = kind->signs.component_of;
      const component found = component_of == nullptr
                                  ? component{}
                                  : component_of(*one, own == frames.end() ? *one : *own, memory);
      if (!found.title.empty()) return found;
    }
    if (!is_runtime(*one) && !matches("libibverbs* libmlx* libpsm* libhcoll*", library_of(*one)) &&
        !any_layer_has(&crash_signs::transport, library_of(*one), one->function))
      break;
  }
  return {};
}

inline constexpr text launchers =
    "mpirun mpirun.* mpirun_rsh mpiexec mpiexec.* orterun orted prterun prte prted oshrun "
    "hydra_pmi_proxy srun";

inline bool is_launchers(const frame& one) {
  return matches(launchers, library_of(one)) ||
         matches("orterun orte_daemon orte_submit_* HYD_* HYDU_*", one.function);
}

HOOKCHECK_DETAIL_END
