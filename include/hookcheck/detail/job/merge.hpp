// One report for a whole job.
#pragma once

#include "../model/result.hpp"
#include "../render/json.hpp"
#include "../render/text.hpp"
#include "rank_set.hpp"
#include "rounds.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Ranks whose allocator and layers are the same.
struct layer_group {
  const result* report;
  rank_set ranks;
};

struct job_result {
  result merged;             ///< the routes and host facts are those of rank 0
  list<layer_group> setups;  ///< the largest first
  std::uint32_t size;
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

inline bool same_item(const finding& one, const finding& other) {
  return one.level == other.level && same(one.id, other.id) && same(one.summary, other.summary);
}

inline bool same_item(const unchecked_item& one, const unchecked_item& other) {
  return same(one.what, other.what) && same(one.why, other.why);
}

/// The ranks that have `item`; none if an earlier group than `first` has it, and so has told of it.
template <class Item>
rank_set ranks_with(const list<rank_group>& groups, const rank_group& first,
                    list<Item> result::*items, const Item& item) {
  rank_set ranks{};
  for (const rank_group& group : groups) {
    bool has = false;
    for (const Item& each : group.report.*items) has = has || same_item(each, item);
    if (has && &group < &first) return {};
    if (has) ranks = united(ranks, group.ranks);
  }
  return ranks;
}

/// `own` is rank 0's result, and `size` the number of ranks, which `groups` may not all cover.
inline job_result merge_job(arena& memory, const result& own, const list<rank_group>& groups,
                            std::uint32_t size) {
  job_result job{own, group_by_layers(memory, groups), size};
  result& merged = job.merged;
  merged.findings = {};
  merged.unchecked = {};
  merged.ignored = 0;
  for (const severity level : {severity::error, severity::warning, severity::note}) {
    for (const rank_group& group : groups) {
      for (const finding& each : group.report.findings) {
        const rank_set ranks =
            each.level == level ? ranks_with(groups, group, &result::findings, each) : rank_set{};
        if (ranks.count == 0) continue;
        finding placed = each;
        placed.where = describe_ranks(memory, ranks, group.report.host.name);
        merged.findings.push(memory, placed);
      }
    }
  }
  std::uint32_t covered = 0;
  for (const rank_group& group : groups) {
    covered += group.ranks.count;
    if (group.report.ignored > merged.ignored) merged.ignored = group.report.ignored;
    for (const unchecked_item& item : group.report.unchecked) {
      const rank_set ranks = ranks_with(groups, group, &result::unchecked, item);
      if (ranks.count == 0) continue;
      const text where = describe_ranks(memory, ranks, group.report.host.name);
      merged.unchecked.push(memory, {format(memory, "{} ({})", {item.what, where}), item.why});
    }
  }
  if (covered < size) {
    merged.unchecked.push(
        memory, {format(memory, "the reports of {}", {counted(memory, size - covered, "rank")}),
                 format(memory, "only the {} worst distinct reports are gathered", {most_rounds})});
  }
  // What rank 0 could rule out holds for the job only if every rank has its report.
  if (groups.size() > 1) merged.cleared = {};
  return job;
}

inline text render_job_text(arena& memory, const job_result& job, bool full, bool colour) {
  page out{memory, colour};
  if (full && !job.merged.layers.empty()) add_overview(out, job.merged);
  for (const layer_group& each : job.setups) {
    const result& most = *job.setups[0].report;
    const text ranks = describe_ranks(memory, each.ranks, each.report->host.name);
    if (each.report == &most) {
      if (full || job.setups.size() > 1) out.line("{}: malloc is {}", {ranks, most.allocator});
      continue;
    }
    out.line("{} {}: malloc is {}",
             {ranks, each.ranks.count == 1 ? "differs" : "differ", each.report->allocator});
    const list<layer_record> extra = layers_only_in(memory, *each.report, most);
    const list<layer_record> missing = layers_only_in(memory, most, *each.report);
    if (!extra.empty()) out.row(finding_indent, "has", describe_layers(memory, extra));
    if (!missing.empty()) out.row(finding_indent, "lacks", describe_layers(memory, missing));
  }
  add_verdict(out, job.merged, full);
  return out.result();
}

inline text render_job_json(arena& memory, const job_result& job) {
  writer out{memory, 16 << 10};
  json_writer json{out};
  json.open("", '{');
  add_json_members(json, job.merged);
  json.open("job", '{');
  json.literal("size", job.size);
  json.open("groups", '[');
  for (const layer_group& each : job.setups) {
    json.open("", '{');
    json.string("where", describe_ranks(memory, each.ranks, each.report->host.name));
    json.literal("count", each.ranks.count);
    json.string("malloc", each.report->allocator);
    add_json_layers(json, each.report->layers);
    json.close('}');
  }
  json.close(']');
  json.close('}');
  json.close('}');
  out.add('\n');
  return out.result();
}

HOOKCHECK_DETAIL_COLD_END
