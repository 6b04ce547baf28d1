// The rounds of `mpi.hpp`, with loops in place of the collectives.
#pragma once

#include <algorithm>
#include <hookcheck/detail/job/render.hpp>
#include <vector>

namespace support {

/// `memory` is rank 0's.
inline hookcheck::detail::job_result simulate_job(
    hookcheck::detail::arena& memory, const std::vector<hookcheck::detail::result>& reports) {
  using namespace hookcheck::detail;
  arena other_ranks;
  std::vector<participant> ranks;
  ranks.reserve(reports.size());
  for (const result& report : reports) ranks.emplace_back(other_ranks, report, ranks.size());
  list<rank_group> groups;
  for (unsigned round = 0; round < most_rounds; ++round) {
    int highest = participant::no_bid;
    for (const participant& rank : ranks) highest = std::max(highest, rank.bid());
    if (highest == participant::no_bid) break;
    const participant& leader = ranks[participant::rank_of(highest)];
    rank_set members{};
    for (participant& rank : ranks) members = united(members, rank.join(leader.fingerprint()));
    groups.push(memory, {unpack(memory, copy(memory, leader.bytes())), members});
  }
  return merge_job(memory, reports[0], groups, static_cast<std::uint32_t>(reports.size()));
}

}  // namespace support
