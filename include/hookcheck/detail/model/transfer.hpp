// What real messages showed, for one way by which memory leaves.
#pragma once

#include "entry_points.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// What a message held where it should have had new bytes.
struct wrong_bytes {
  std::uint32_t size;   ///< of the message; 0 if none was wrong
  std::uint32_t old;    ///< bytes that were there before
  std::uint32_t other;  ///< bytes that are neither
  int sender;
  int receiver;
};

struct transfer {
  text way;           ///< "heap trimming"
  entry_id calls[2];  ///< by which the pages go; either may be null
  bool is_gap;        ///< no library's hook claims to see it
  bool is_one_sided;  ///< by `MPI_Put` and `MPI_Get`, and else by messages
  bool tried;         ///< each time the pages went, and the address came back
  wrong_bytes first;  ///< arrived before this rank gave anything up
  wrong_bytes sent;   ///< from this rank's new pages
  wrong_bytes received;
};

inline bool is_stale(const transfer& one) { return one.sent.size != 0 || one.received.size != 0; }

HOOKCHECK_DETAIL_PLAIN_END
