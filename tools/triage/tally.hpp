// Equal crashes once, with a count, however many ranks had them and however many handlers told of
// them.
#pragma once

#include <optional>
#include <unordered_map>

#include "group.hpp"

namespace triage {

class tally {
 public:
  static constexpr std::size_t most_of_a_verdict = 100;

  void add(crash_record&& record);

  /// In the order of the log.
  std::vector<group> finish();

  /// The records that found no room, since there were too many different ones.
  std::uint64_t left_out() const { return left_out_; }

  /// A signal that ended a process and is no crash, such as SIGKILL; or 0.
  int other_signal() const { return other_signal_; }

  std::uint64_t idle_threads() const { return idle_threads_; }

 private:
  bool is_worth_showing(crash_record& record);
  arena& scratch();

  std::vector<group> groups_;
  std::unordered_map<std::uint64_t, std::size_t> by_content_;
  std::size_t of_verdict_[3] = {};
  std::size_t scraps_ = 0;  ///< fragments and exit notices
  std::uint64_t left_out_ = 0;
  std::unordered_map<std::uint64_t, std::optional<record_kind>> weighed_;  ///< none if it is idle
  std::uint64_t idle_threads_ = 0;
  int other_signal_ = 0;
  std::optional<arena> memory_;
  unsigned judged_ = 0;
};

}  // namespace triage
