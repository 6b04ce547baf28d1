// A set of ranks and their hosts, in a fixed size whatever the size of the job.
#pragma once

#include "../sys/text.hpp"

HOOKCHECK_DETAIL_BEGIN

struct rank_range {
  std::uint32_t first;
  std::uint32_t last;
};

/// The count of ranks is exact, and the lowest ranges are kept. Hosts are counted while they fit.
struct rank_set {
  static constexpr std::uint32_t most_ranges = 16;
  static constexpr std::uint32_t most_hosts = 256;
  std::uint32_t count;
  std::uint32_t range_count;
  std::uint32_t host_count;
  rank_range ranges[most_ranges];
  std::uint64_t hosts[most_hosts];
};

inline rank_set single_rank(std::uint32_t rank, text host) {
  return {1, 1, 1, {{rank, rank}}, {digest(host)}};
}

/// The union of two sets that have no rank in common.
inline rank_set united(const rank_set& one, const rank_set& other) {
  rank_set all{one.count + other.count, 0, 0, {}, {}};
  for (std::uint32_t left = 0, right = 0; left < one.range_count || right < other.range_count;) {
    const bool from_left =
        right == other.range_count ||
        (left < one.range_count && one.ranges[left].first < other.ranges[right].first);
    const rank_range next = from_left ? one.ranges[left++] : other.ranges[right++];
    if (all.range_count != 0 && all.ranges[all.range_count - 1].last + 1 == next.first) {
      all.ranges[all.range_count - 1].last = next.last;
    } else if (all.range_count < rank_set::most_ranges) {
      all.ranges[all.range_count++] = next;
    }
  }
  for (std::uint32_t left = 0, right = 0; (left < one.host_count || right < other.host_count) &&
                                          all.host_count < rank_set::most_hosts;) {
    const bool from_left = right == other.host_count ||
                           (left < one.host_count && one.hosts[left] < other.hosts[right]);
    const std::uint64_t next = from_left ? one.hosts[left++] : other.hosts[right++];
    if (all.host_count == 0 || all.hosts[all.host_count - 1] != next)
      all.hosts[all.host_count++] = next;
  }
  return all;
}

/// "ranks 0-2, 7"
inline text list_ranks(arena& memory, const rank_set& ranks) {
  writer listed{memory};
  std::uint32_t shown = 0;
  for (std::uint32_t index = 0; index < ranks.range_count; ++index) {
    const rank_range& run = ranks.ranges[index];
    listed.separate();
    listed.add(run.first == run.last ? "{}" : "{}-{}", {run.first, run.last});
    shown += run.last - run.first + 1;
  }
  if (shown < ranks.count) listed.add(" and {} more", {ranks.count - shown});
  return format(memory, ranks.count == 1 ? "rank {}" : "ranks {}", {listed.result()});
}

/// "ranks 0-126 on 2 hosts"; for one rank, "rank 3 on node017".
inline text describe_ranks(arena& memory, const rank_set& ranks, text a_host) {
  const bool is_named = ranks.host_count == 1 && !a_host.empty();
  return format(
      memory, ranks.host_count < rank_set::most_hosts ? "{} on {}" : "{} on {} or more",
      {list_ranks(memory, ranks), is_named ? a_host : counted(memory, ranks.host_count, "host")});
}

HOOKCHECK_DETAIL_END
