// Equal records, and the joining of those that tell of the same crash in other ways.
#pragma once

#include <algorithm>

#include "record.hpp"

namespace triage {

inline constexpr std::size_t most_ranks = 4096;

struct group {
  crash_record record;  ///< the first
  std::uint64_t count = 0;
  std::uint64_t cut_short = 0;       ///< records that agree with this one as far as they go
  std::vector<std::uint64_t> ranks;  ///< sorted and bounded, like the lists that follow
  std::vector<std::uint64_t> pids;
  std::vector<std::uint64_t> logs;
  std::vector<std::uint64_t> places;
  std::vector<std::uint64_t> followed;  ///< the places of the records right before them
  std::vector<std::uint64_t> faults;    ///< the addresses of the faulting instructions
  std::vector<std::uint64_t>
      callers;  ///< and of those that called them, which another record may take for the fault
  std::vector<const producer*> producers;
  std::size_t fault_index = 0;
  bool has_other_callers = false;  ///< than those of `record`
};

inline constexpr std::size_t most_processes = 256;

inline void insert_sorted(std::vector<std::uint64_t>& items, std::uint64_t item, std::size_t most) {
  const auto place = std::lower_bound(items.begin(), items.end(), item);
  if ((place == items.end() || *place != item) && items.size() < most) items.insert(place, item);
}

/// What does not change from one process to the next, nor with the way that the log was broken.
inline std::uint64_t identity_of(const log_frame& one) {
  if (!one.function.empty())
    return std::hash<std::string_view>{}(
        std::string_view{one.function}.substr(0, one.function.find('<')));
  return one.instruction % 4096;
}

/// Joins the groups that are cut short, or another tool's record, to the crash that they belong
/// to. The rest come in the order of the log.
std::vector<group> merge_groups(std::vector<group> groups);

}  // namespace triage
