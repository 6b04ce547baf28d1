// Whether a transfer can use libfabric's caches, which depends on who has opened them.
#pragma once

#include "opal_components.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Whether MPI is loaded, and nothing else is linked with `fabric` or with a copy of it.
inline bool serves_only_mpi(const snapshot& process, const object& fabric) {
  bool has_mpi = false;
  for (const object& each : process.objects) {
    const bool is_mpi = !each.is_program && defines(each.image, "PMPI_Init");
    has_mpi = has_mpi || is_mpi;
    if (is_mpi || each.kind == fabric.kind || is_of_open_mpi(each)) continue;
    for (const object* needed : each.needed) {
      if (needed->kind == fabric.kind && defines(needed->image, "fi_getinfo")) return false;
    }
  }
  return has_mpi && !fabric.is_program;
}

inline bool is_on(text value) { return lists("1 on yes true ON YES TRUE", value); }

/// The modules of btl/ofi that register buffers. Each has one domain.
inline std::size_t registering_btls(const snapshot& process, const object& opal, arena& memory) {
  std::size_t count = 0;
  for (const opal_cache& each : read_opal_caches(process, opal, memory))
    count += same(each.btl, "ofi") && !copies_every_transfer(each.provider) ? 1U : 0U;
  return count;
}

/// `registering` counts the caches that are not those of a datagram domain. If MPI's components do
/// not account for all, another library has taken libfabric by `dlopen`.
inline cache_use use_of_fabric(snapshot& process, const listener& fabric, std::size_t registering,
                               arena& memory) {
  if (fabric.providers.contains("opx") && !fabric.providers.contains("verbs") &&
      is_on(variable("FI_OPX_TID_DISABLE")))
    return {traffic::none, "FI_OPX_TID_DISABLE is set, so OPX registers no buffer", nullptr, {}};
  if (!serves_only_mpi(process, *fabric.owner)) return {};
  for (const object& each : process.objects) {
    if (!each.settled || !defines(each.image, "opal_mem_hooks_release_hook") ||
        !lists("ucx ob1", selected_pml(process, each, memory)) ||
        registering > registering_btls(process, each, memory))
      continue;
    const cache_use use = use_of_btls(process, each, "ofi", memory);
    if (use.carries != traffic::any) return use;
  }
  if (registering != 0) return {};
  return {traffic::none,
          "MPI uses a datagram domain only through rxd, which copies every transfer",
          nullptr,
          {}};
}

HOOKCHECK_DETAIL_PLAIN_END
