// One report from several, for the job check and for `hookcheck show` alike.
#pragma once

#include "../model/result.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool same_item(const finding& one, const finding& other) {
  return one.level == other.level && one.repaired == other.repaired && same(one.id, other.id) &&
         same(one.summary, other.summary);
}

inline bool same_item(const unchecked_item& one, const unchecked_item& other) {
  return same(one.what, other.what) && same(one.why, other.why);
}

inline std::uint64_t hash_of(const finding& item) { return digest(item.summary, digest(item.id)); }
inline std::uint64_t hash_of(const unchecked_item& item) {
  return digest(item.why, digest(item.what));
}

/// Each of the groups' `items` once, in the order in which they first come. `place(item, holders)`
/// says where it is, by the groups that have it.
template <class Item, class Groups, class Place>
list<Item> merge_items(arena& memory, const Groups& groups, list<Item> result::*items,
                       Place place) {
  struct distinct {
    const Item* item;
    list<decltype(&*groups.begin())> holders;
  };
  std::size_t count = 0;
  for (const auto& group : groups) count += (group.report.*items).size();
  const std::size_t cell_count = 2 * count + 1;
  auto* cells = static_cast<distinct**>(memory.allocate(cell_count * sizeof(void*)));
  list<distinct> all;
  if (cells == nullptr || !all.reserve(memory, count)) return {};
  for (const auto& group : groups) {
    for (const Item& item : group.report.*items) {
      auto at = static_cast<std::size_t>(hash_of(item) % cell_count);
      while (cells[at] != nullptr && !same_item(*cells[at]->item, item)) at = (at + 1) % cell_count;
      if (cells[at] == nullptr) {
        all.push(memory, {&item, {}});
        cells[at] = all.end() - 1;
      }
      auto& holders = cells[at]->holders;
      if (holders.empty() || holders.end()[-1] != &group) holders.push(memory, &group);
    }
  }
  list<Item> merged;
  merged.reserve(memory, all.size());
  for (const distinct& each : all) {
    if (!each.holders.empty()) merged.push(memory, place(*each.item, each.holders));
  }
  return merged;
}

/// `base` with everyone's findings and unchecked items. A group has a `report`, and
/// `where(holders, known)` puts groups into words, with what their finding says of its place.
template <class Groups, class Where>
result merge_reports(arena& memory, result base, const Groups& groups, Where where) {
  base.findings = worst_first(memory, merge_items(memory, groups, &result::findings,
                                                  [&](finding item, const auto& holders) {
                                                    item.where = where(holders, item.where);
                                                    return item;
                                                  }));
  base.unchecked = merge_items(
      memory, groups, &result::unchecked, [&](const unchecked_item& item, const auto& holders) {
        if (item.has_place) return item;
        return unchecked_item{format(memory, "{} ({})", {item.what, where(holders, "")}), item.why,
                              true};
      });
  return base;
}

HOOKCHECK_DETAIL_COLD_END
