// Bringing the distinct reports of a job to rank 0.
#pragma once

#include "collectives.h"
#include "rounds.hpp"

HOOKCHECK_DETAIL_BEGIN

using collectives = hookcheck_detail_collectives;

inline void combine_rank_sets(const void* from, void* into, int count) {
  for (std::size_t at = 0; at < static_cast<std::size_t>(count) * sizeof(rank_set);
       at += sizeof(rank_set)) {
    rank_set sides[2];  // MPI does not align its buffers for a type made of bytes
    std::memcpy(&sides[0], static_cast<const char*>(from) + at, sizeof(rank_set));
    std::memcpy(&sides[1], static_cast<char*>(into) + at, sizeof(rank_set));
    const rank_set all = united(sides[0], sides[1]);
    std::memcpy(static_cast<char*>(into) + at, &all, sizeof all);
  }
}

/// Every rank makes the same calls, whatever happens to it, and only rank 0 gets the groups.
inline list<rank_group> gather_groups(arena& memory, const result& own, const collectives& job) {
  participant me{memory, own, static_cast<std::uint32_t>(job.rank)};
  list<rank_group> groups;
  for (unsigned round = 0; round < most_rounds; ++round) {
    int bid = me.bid();
    job.maximum(job.context, &bid, 1);
    if (bid == participant::no_bid) break;
    const int leader = participant::rank_of(bid);

    std::uint64_t offer[2] = {me.fingerprint(), me.bytes().size()};
    job.broadcast(job.context, offer, sizeof offer, leader);
    // In parts on the stack: a rank that is out of memory must still take part.
    writer received{memory};
    char part[4096];
    for (std::size_t at = 0; at < offer[1]; at += sizeof part) {
      const auto size =
          static_cast<std::size_t>(offer[1] - at < sizeof part ? offer[1] - at : sizeof part);
      if (job.rank == leader) std::memcpy(part, me.bytes().data() + at, size);
      job.broadcast(job.context, part, static_cast<int>(size), leader);
      if (job.rank == 0) received.add(text{part, size});
    }
    rank_set mine = me.join(offer[0]);
    rank_set members{};
    job.reduce(job.context, &mine, &members, sizeof mine);
    if (job.rank == 0 && offer[1] != 0)
      groups.push(memory, {unpack(memory, received.result()), members});
  }
  return groups;
}

HOOKCHECK_DETAIL_END
