// What the ranks of a job have found together.
#pragma once

#include "merge.hpp"
#include "rounds.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Ranks whose allocator and layers are the same.
struct layer_group {
  const result* report;
  rank_set ranks;
};

/// The one that `hookcheck mpi` has loaded on rank 0. Otherwise both are empty.
struct mpi_library {
  text path;
  text version;
};

struct job_result {
  result merged;             ///< the routes and host facts are those of rank 0
  list<layer_group> setups;  ///< the largest first
  std::uint32_t size;
  mpi_library library = {};
  text transport = {};  ///< of the messages that rank 0 got in the transfer trial
};

inline bool same_layer(const layer_record& one, const layer_record& other) {
  return same(one.id, other.id) && one.live == other.live && same(one.object, other.object) &&
         same(one.version, other.version);
}

/// The layers of `report` that `other` does not have just so.
inline list<layer_record> layers_only_in(arena& memory, const result& report, const result& other) {
  list<layer_record> extra;
  for (const layer_record& each : report.layers) {
    bool shared = false;
    for (const layer_record& theirs : other.layers) shared = shared || same_layer(each, theirs);
    if (!shared) extra.push(memory, each);
  }
  return extra;
}

inline list<layer_group> group_by_layers(arena& memory, const list<rank_group>& groups) {
  list<layer_group> setups;
  for (const rank_group& group : groups) {
    if (group.report.layers.empty()) continue;  // it was not inspected
    layer_group* found = setups.begin();
    while (found != setups.end() &&
           !(same(found->report->allocator, group.report.allocator) &&
             found->report->layers.size() == group.report.layers.size() &&
             layers_only_in(memory, group.report, *found->report).empty())) {
      ++found;
    }
    if (found == setups.end()) {
      setups.push(memory, {&group.report, group.ranks});
    } else {
      found->ranks = united(found->ranks, group.ranks);
    }
  }
  for (layer_group& each : setups) {
    // Of two as large, the later has the calmer report.
    if (each.ranks.count < setups[0].ranks.count) continue;
    const layer_group larger = each;
    each = setups[0];
    setups[0] = larger;
  }
  return setups;
}

/// `own` is rank 0's result, and `size` the number of ranks, which `groups` may not all cover.
inline job_result merge_job(arena& memory, const result& own, const list<rank_group>& groups,
                            std::uint32_t size) {
  result merged = merge_reports(
      memory, own, groups, [&](const list<const rank_group*>& holders, text /*known*/) {
        rank_set ranks{};
        for (const rank_group* group : holders) ranks = united(ranks, group->ranks);
        return describe_ranks(memory, ranks, holders[0]->report.host.name);
      });
  std::uint32_t covered = 0;
  for (const rank_group& group : groups) {
    covered += group.ranks.count;
    if (group.report.ignored > merged.ignored) merged.ignored = group.report.ignored;
  }
  if (covered < size) {
    merged.unchecked.push(
        memory, {format(memory, "the reports of {}", {counted(memory, size - covered, "rank")}),
                 format(memory, "only the {} worst distinct reports are gathered", {most_rounds})});
  }
  // What rank 0 could rule out holds for the job only if every rank has its report.
  if (groups.size() > 1) merged.cleared = {};
  return {merged, group_by_layers(memory, groups), size};
}

HOOKCHECK_DETAIL_COLD_END
