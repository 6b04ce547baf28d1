// known-defect: this version or pairing of layers has a documented fault.
#pragma once

#include "../layers/known.hpp"
#include "../model/queries.hpp"
#include "cures.hpp"
#include "draft.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

struct defect {
  const layer* hook;       ///< whose patch must be in place
  entry_id entry;          ///< on this function
  std::uint64_t fixed_in;  ///< its first sound `release_number`; 0 if no fix is known
  const layer* partner;    ///< must be live too, unless null
  severity level;
  const char* summary;
  const char* risk;
  const char* reference;
  const char* cure;
};

inline constexpr defect known_defects[] = {
    {&ucm_layer, mremap_entry, 1015, nullptr, severity::note,
     "UCX before 1.15 drops the fifth argument of mremap", "mremap with MREMAP_FIXED fails",
     "openucx/ucx#8822", "upgrade UCX to 1.15 or later"},
    {&ucm_layer, madvise_entry, 0, &tsan_layer, severity::warning,
     "UCX's patches run inside ThreadSanitizer's handling of a thread's end",
     "the job can crash when it joins a thread", "openucx/ucx#8475",
     "export UCX_MEM_MMAP_HOOK_MODE=none"},
    {&libfabric_layer, madvise_entry, 0, &jemalloc_layer, severity::note,
     "libfabric's memhooks can deadlock with jemalloc",
     "the job can hang when memory is given back", "ofiwg/libfabric#9594",
     "export FI_MR_CACHE_MONITOR=userfaultfd"},
    {&libfabric_layer, madvise_entry, 0, &mimalloc_layer, severity::note,
     "libfabric's memhooks can deadlock with mimalloc",
     "the job can hang when memory is given back", "ofiwg/libfabric#10879",
     "export FI_MR_CACHE_MONITOR=userfaultfd"},
};

/// A defect counts only where the layer's hook really is on the function.
inline void find_known_defects(const snapshot& process, findings& out) {
  for (const defect& fault : known_defects) {
    const object* partner =
        fault.partner == nullptr ? nullptr : first_object(process, *fault.partner);
    if (fault.partner != nullptr && (partner == nullptr || !is_live(process, *partner))) continue;
    for (const route& way : routes_of(process, fault.entry)) {
      const object* owner = last_hop(way).owner;
      if (!is(owner, *fault.hook) || (partner != nullptr && last_hop(way).how != mechanism::patch))
        continue;
      const std::uint64_t release = release_number(owner->version);
      if (fault.fixed_in != 0 && (release == 0 || release >= fault.fixed_in)) continue;
      draft known{out, "known-defect", fault.level};
      known.layer(owner);
      if (partner != nullptr) known.layer(partner);
      known.route(way);
      known.proof("reported as {}", {fault.reference});
      known.cure(fault.cure);
      known.submit(fault.risk, fault.summary);
      break;
    }
  }
}

HOOKCHECK_DETAIL_COLD_END
