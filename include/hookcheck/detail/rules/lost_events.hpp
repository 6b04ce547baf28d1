// lost-events: a layer that listens for unmaps was not told of one.
#pragma once

#include "../layers/known.hpp"
#include "../model/queries.hpp"
#include "cures.hpp"
#include "draft.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Offers to stop `taker` from taking the mapping calls from `victim`.
inline void cure_lost_events(const snapshot& process, const object* victim, const object* taker,
                             draft& out) {
  const bool has_switch = cure_by_switching_off(taker, out);
  if (is(taker, opal_patcher_layer)) {
    // btl/uct starts the patcher, and forwards to UCX only while one of its modules is in use.
    const text transports = setting_of(process, "OMPI_MCA_btl");
    writer others{out.memory()};
    for (text rest = transports; !rest.empty();) {
      const text name = take_until(rest, ",");
      if (same(name, "uct")) continue;
      others.separate(",");
      others.add(name);
    }
    if (is(victim, ucm_layer) && !starts_with(transports, "^") &&
        !same(others.result(), transports)) {
      out.cure("export OMPI_MCA_btl={}", {shell_word(out.memory(), others.result())});
    }
  } else if (!has_switch && taker != nullptr && taker != process.libc &&
             !cure_by_unloading(process, taker, out)) {
    out.cure("run without {}, or load it before {} sets its hooks",
             {taker->name, title_of(victim)});
  }
  if (is(victim, libfabric_layer)) out.cure("export FI_MR_CACHE_MONITOR=userfaultfd");
  if (out.has_cure()) return;
  if (is(victim, ucm_layer) && !setting_of(process, "UCX_MEM_MMAP_HOOK_MODE").empty()) {
    out.cure("unset UCX_MEM_MMAP_HOOK_MODE");
  }
  out.cure(is(victim, ucm_layer) ? "export UCX_RCACHE_ENABLE=n"
                                 : "export OMPI_MCA_mpi_leave_pinned=0");
}

inline bool heard_everything(const listener& ear) {
  for (const delivery& trial : ear.deliveries) {
    if (!trial.arrived) return false;
  }
  return !ear.deliveries.empty();
}

inline void report_lost_events(const snapshot& process, const listener& ear, findings& out) {
  const text victim = ear.owner->kind->name;
  draft lost{out, "lost-events", ear.depended_on ? severity::error : severity::note};
  lost.layer(ear.owner);
  if (!ear.depended_on) {
    lost.proof("nothing has subscribed to the unmap events of {}", {victim});
  } else if (ear.client == nullptr || starts_with(ear.client->name, "libucs")) {
    lost.proof("{} has a live registration cache", {victim});
  } else {
    lost.proof("{} has subscribed to the unmap events of {}", {ear.client->name, victim});
  }
  for (const delivery& trial : ear.deliveries) {
    if (trial.arrived) continue;
    const object* taker = last_hop(*trial.way).owner;
    lost.layer(taker);
    lost.route(*trial.way);
    lost.proof(taker == process.libc
                   ? "a test page was given up by {}, and {} heard nothing"
                   : "a test page was given up by {}, and {} heard nothing: {} has that function",
               {label_of(trial.way->entry), victim, title_of(taker)});
    cure_lost_events(process, ear.owner, taker, lost);
  }
  lost.submit(ear.depended_on ? "a transfer can silently use pages that you have freed"
                              : "none today; a registration cache that starts later would go stale",
              "{} is not told when memory is unmapped", {victim});
}

/// A layer that caches registrations must hear of every unmap, or it reuses a stale one.
inline void find_lost_events(const snapshot& process, findings& out) {
  for (const listener& ear : process.listeners) {
    const text name = ear.owner->kind->name;
    if (heard_everything(ear)) {
      out.clear("{} hears every test unmap", {name});
    } else if (!ear.deliveries.empty()) {
      report_lost_events(process, ear, out);
    } else if (!ear.depended_on) {
      out.clear("{} is loaded, but is not watching unmaps", {name});
    }
  }
  const bool opal = first_object(process, opal_patcher_layer) != nullptr;
  const bool ucm = first_object(process, ucm_layer) != nullptr;
  if (process.libc != nullptr && !(opal && ucm)) {
    out.clear("no conflict of Open MPI's patcher with UCX, as with btl/uct: {}",
              {opal  ? "UCX is not loaded"
               : ucm ? "OPAL is not loaded"
                     : "neither is loaded"});
  }
}

HOOKCHECK_DETAIL_COLD_END
