// From a snapshot to a result.
#pragma once

#include "bypassed_gpu_hook.hpp"
#include "dangling_hook.hpp"
#include "dead_hook.hpp"
#include "displaced_hook.hpp"
#include "duplicate_runtime.hpp"
#include "known_defect.hpp"
#include "legacy_mpi_heap.hpp"
#include "lost_events.hpp"
#include "misaligned_allocation.hpp"
#include "mixed_mpi.hpp"
#include "overview.hpp"
#include "patch_overrun.hpp"
#include "shadowed_allocator.hpp"
#include "split_heap.hpp"
#include "stolen_signal.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

enum class harm : unsigned char { later, in_mpi_init };

struct rule {
  const char* id;
  /// Null if an inspection never has its evidence, so that a program which only inspects does not
  /// compile it. Whoever gathers that evidence passes the whole rule to `judge`.
  void (*find)(const snapshot&, findings&);
  harm earliest = harm::later;
};

inline constexpr rule rules[] = {
    {"dangling-hook", find_dangling_hooks, harm::in_mpi_init},
    {"split-heap", find_split_heaps, harm::in_mpi_init},
    {"misaligned-allocation", find_misaligned_allocations},
    {"mixed-mpi", find_mixed_mpis, harm::in_mpi_init},
    {"duplicate-runtime", find_duplicate_runtimes},
    {"static-tls", nullptr},
    {"lost-runpath", nullptr},
    {"stolen-signal", find_stolen_signals},
    {"patch-overrun", find_patch_overruns, harm::in_mpi_init},
    {"stale-transfer", nullptr},
    {"lost-events", find_lost_events},
    {"displaced-hook", find_displaced_hooks},
    {"bypassed-cuda-hook", find_bypassed_trackers},
    {"bypassed-gpu-hook", find_bypassed_gpu_hooks},
    {"legacy-mpi-heap", find_legacy_mpi_heaps},
    {"dead-hook", find_dead_hooks},
    {"known-defect", find_known_defects, harm::in_mpi_init},
    {"shadowed-allocator", find_shadowed_allocators},
};

inline const rule* rule_named(text id) {
  for (const rule& each : rules) {
    if (same(each.id, id)) return &each;
  }
  return nullptr;
}

inline text finding_ids(arena& memory) {
  list<text> ids;
  for (const rule& each : rules) ids.push(memory, each.id);
  return enumerate(memory, ids);
}

inline result judge(const snapshot& process, arena& memory, range<rule> further = {}) {
  findings found{memory, {}, {}, {}};
  for (const rule& each : rules) {
    found.id = each.id;
    if (each.find != nullptr) each.find(process, found);
    for (const rule& other : further) {
      if (same(other.id, each.id)) other.find(process, found);
    }
  }
  result made{};
  made.allocator = describe_allocator(process, memory);
  made.host = process.host;
  made.layers = record_layers(process, memory);
  made.routes = record_routes(process, memory);
  made.findings = worst_first(memory, found.items);
  for (const list<unchecked_item>& items : {process.unchecked, found.unchecked}) {
    for (const unchecked_item& item : items) made.unchecked.push(memory, item);
  }
  made.cleared = found.cleared;
  return made;
}

HOOKCHECK_DETAIL_PLAIN_END
