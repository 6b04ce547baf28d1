// Cures that several rules offer.
#pragma once

#include "../layers/known.hpp"
#include "../model/queries.hpp"
#include "../sys/shell_word.hpp"
#include "draft.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Offers `LD_PRELOAD` as it is, but with `wanted` unless that is empty, and without `unwanted`.
[[gnu::noinline]] inline void cure_by_preloading(const snapshot& process, text wanted,
                                                 const object* unwanted, draft& out) {
  writer kept{out.memory()};
  for (const object& each : process.objects) {
    if (each.preloaded_as.empty() || &each == unwanted || starts_with(each.name, "libhookcheck-"))
      continue;
    kept.separate(":");
    kept.add(each.preloaded_as);
  }
  if (!wanted.empty()) kept.separate(":");
  kept.add(wanted);
  out.cure(kept.result().empty() ? "unset LD_PRELOAD" : "export LD_PRELOAD={}",
           {shell_word(out.memory(), kept.result())});
}

/// False if `unwanted` did not come in by `LD_PRELOAD`.
inline bool cure_by_unloading(const snapshot& process, const object* unwanted, draft& out) {
  if (unwanted == nullptr || unwanted->preloaded_as.empty()) return false;
  cure_by_preloading(process, "", unwanted, out);
  return true;
}

/// False if `patcher` is none of the layers that have a switch for their patches.
[[gnu::noinline]] inline bool cure_by_switching_off(const object* patcher, draft& out) {
  constexpr text opal = opal_patcher_signs.switch_off;
  constexpr text ucm = ucm_signs.switch_off;
  constexpr text libfabric = libfabric_signs.switch_off;
  if (!never_chains(patcher)) return false;
  out.cure("{}", {is(patcher, opal_patcher_layer) ? opal
                  : is(patcher, ucm_layer)        ? ucm
                                                  : libfabric});
  return true;
}

[[gnu::noinline]] inline text setting_of(const snapshot& process, text name) {
  for (const setting& each : process.host.settings) {
    if (same(each.name, name)) return each.value;
  }
  return "";
}

/// Offers to take `owner` off the heap's entry points, in the way that fits how it got there.
[[gnu::noinline]] inline void cure_by_removing_heap(const snapshot& process, const object* owner,
                                                    draft& out) {
  if (owner == nullptr || owner == process.libc) return;
  if (is(owner, ucm_layer)) {
    out.cure("export UCX_MEM_MMAP_HOOK_MODE=bistro");
    out.cure("export UCX_MEM_MALLOC_RELOC=n  # UCX then has no registration cache");
  } else if (is(owner, opal_ptmalloc2_layer)) {
    out.cure("export OMPI_MCA_memory_linux_disable=1");
  } else if (is(owner, mvapich_ptmalloc2_layer)) {
    out.cure("link with -lc before the MPI library, so that glibc's malloc comes first");
  } else if (cure_by_unloading(process, owner, out)) {
    return;
  } else if (owner->is_program) {
    out.cure("build {} without its own allocation functions, or have it replace them all",
             {owner->name});
  } else {
    out.cure(owner->opened_with == nullptr ? "link the program without {}" : "do not load {}",
             {owner->name});
  }
}

HOOKCHECK_DETAIL_COLD_END
