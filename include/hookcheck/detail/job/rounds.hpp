// Finding the distinct reports of a job, one in each round. In a round every rank bids, the highest
// bidder offers its report, and those that have the same one join it.
#pragma once

#include "packing.hpp"
#include "rank_set.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Rounds after these would add time to a job that is plainly a mess. The worst reports come first.
inline constexpr unsigned most_rounds = 32;

/// One rank's part.
class participant {
 public:
  static constexpr int no_bid = -1;

  participant(arena& memory, result report, std::uint32_t rank)
      : host_(report.host.name), rank_(rank) {
    packer packed{writer{memory, 1024}};
    walk_fields(packed, report);
    bytes_ = memory.exhausted() ? "" : packed.out.result();
    fingerprint_ = memory.exhausted() ? 0 : packed.fingerprint;
    alarm_ = count_of(report.findings, severity::error) != 0     ? 2
             : count_of(report.findings, severity::warning) != 0 ? 1
                                                                 : 0;
  }

  /// Worse reports bid higher, and then lower ranks.
  int bid() const {
    return grouped_ ? no_bid : alarm_ << 29 | (last_rank - static_cast<int>(rank_));
  }
  static int rank_of(int bid) { return last_rank - (bid & last_rank); }

  text bytes() const { return bytes_; }
  std::uint64_t fingerprint() const { return fingerprint_; }

  /// This rank if it has the offered report, and else nothing.
  rank_set join(std::uint64_t offered) {
    if (grouped_ || offered != fingerprint_) return {};
    grouped_ = true;
    return single_rank(rank_, host_);
  }

 private:
  static constexpr int last_rank = (1 << 29) - 1;
  text host_;
  text bytes_;
  std::uint64_t fingerprint_;
  int alarm_;
  std::uint32_t rank_;
  bool grouped_ = false;
};

/// The ranks that have equal reports.
struct rank_group {
  result report;
  rank_set ranks;
};

HOOKCHECK_DETAIL_END
