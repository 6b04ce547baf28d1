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

/// Each of the groups' `items` once. `place(item, holders)` says where it is, by the groups that
/// have it.
template <class Item, class Groups, class Place>
list<Item> merge_items(arena& memory, const Groups& groups, list<Item> result::*items,
                       Place place) {
  list<Item> merged;
  list<decltype(&*groups.begin())> holders;
  for (const auto& first : groups) {
    for (const Item& item : first.report.*items) {
      holders.clear();
      for (const auto& group : groups) {
        const Item* own = (group.report.*items).begin();
        while (own != (group.report.*items).end() && !same_item(*own, item)) ++own;
        if (own == (group.report.*items).end()) continue;
        if (&group < &first || (&group == &first && own != &item)) break;  // it is merged already
        holders.push(memory, &group);
      }
      if (!holders.empty()) merged.push(memory, place(item, holders));
    }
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
        return unchecked_item{format(memory, "{} ({})", {item.what, where(holders, "")}), item.why};
      });
  return base;
}

HOOKCHECK_DETAIL_COLD_END
