// The records that are still being read. Those of many ranks come mixed, with tags or without.
#pragma once

#include <functional>
#include <list>
#include <unordered_map>
#include <unordered_set>

#include "origin.hpp"
#include "record.hpp"

namespace triage {

class assembler {
 public:
  explicit assembler(std::function<void(crash_record&&)> closed) : closed_(std::move(closed)) {}

  /// The process's earlier record by the same producer ends here.
  crash_record& open(const producer& by, const origin& from,
                     record_kind counts_as = record_kind::crash);

  /// The open record of that process, or else the latest one that `suits` and may be that
  /// process's.
  crash_record* find(const producer& by, const origin& from,
                     const std::function<bool(const crash_record&)>& suits,
                     std::size_t depth = 128);
  crash_record* find(const producer& by, const origin& from);
  crash_record* find_by_pid(const producer& by, const origin& from);

  /// The record in which a frame of that number comes next, or nearly next.
  crash_record* find_for_frame(const producer& by, const origin& from, std::uint64_t number);

  /// A signal that is not fatal makes the record a bystander's.
  void set_signal(crash_record& record, int number);

  /// Moves the process's last words into a record that has SIGABRT, or no signal yet.
  void take_up_message(crash_record& record);

  void add_frame(crash_record& record, log_frame&& one, std::uint64_t number);
  void add_frame(crash_record& record, log_frame&& one) {
    add_frame(record, std::move(one), record.next_number);
  }

  /// A bounded memory of hashes, for a reader that learns from the records of this log.
  void note_seen(std::uint64_t hash) {
    if (seen_.size() < 1 << 16) seen_.insert(hash);
  }
  bool has_seen(std::uint64_t hash) const { return seen_.count(hash) != 0; }

  /// The frames that a reader has added before their text came. `settle_advanced` says whether this
  /// is such a text, and forgets it.
  void note_advanced(std::uint64_t identity) {
    if (advanced_.size() == 128) advanced_.erase(advanced_.begin());
    advanced_.push_back(identity);
  }
  bool has_advanced() const { return !advanced_.empty(); }
  bool settle_advanced(std::uint64_t identity);

  /// Counts the rows of a violation against the bound on memory.
  void charge(crash_record& record, std::size_t bytes);

  /// Notes that the record goes on.
  void touch(crash_record& record);
  void close(crash_record& record);

  /// Whether little other output has come since it last went on.
  bool is_near(const crash_record& record) const;

  /// Gives `by` the next bit of `listening`. All are enlisted before any record is opened.
  void enlist(const producer& by) { queues_.push_back({&by, {}, {}, 0}); }

  /// The producers that have spoken lately and have more to tell, a bit each.
  unsigned listening() const { return listening_; }
  bool is_listening(const producer& by) { return (listening_ & bit_of(queue_of(by))) != 0; }

  /// Whether there is a crash already, beside which a fragment would not be shown.
  bool has_crash() const { return has_crash_; }

  /// For a report of our own that starts at this line, and of which no record can be made.
  void note_unreadable() {
    if (unreadable_line_ == 0) unreadable_line_ = line_();
  }
  std::uint64_t unreadable_line() const { return unreadable_line_; }

  /// The scanner gives the line of each piece, and whether that follows the last one directly.
  void set_line_counter(std::function<std::uint64_t()> line) { line_ = std::move(line); }
  void set_adjacent(bool adjacent) { is_adjacent_ = adjacent; }
  bool is_adjacent() const { return is_adjacent_; }

  /// Counts text that no reader took, and closes the records that it has left far behind.
  void pass(std::size_t bytes);

  /// At the end of a log; another may follow.
  void close_all();

 private:
  struct entry;
  using entries = std::list<entry>;

  struct queue {
    const producer* by;
    entries open;  ///< the most recently touched last
    std::unordered_map<std::uint64_t, entry*> by_process;
    std::uint64_t listen_until;
  };

  struct entry : crash_record {
    queue* in = nullptr;
    entries::iterator self;
    std::uint64_t keys[3] = {};
    std::uint64_t touched_at = 0;
    std::size_t bytes = 0;
  };

  queue& queue_of(const producer& by);

  static entry* known_as(const queue& in, std::uint64_t key);
  unsigned bit_of(const queue& in) const { return 1U << (&in - queues_.data()); }
  void forget(entry& record);
  void keep_to_budget(const entry& spared);

  std::function<void(crash_record&&)> closed_;
  std::function<std::uint64_t()> line_;
  std::vector<queue> queues_;
  std::unordered_set<std::uint64_t> seen_;
  std::vector<std::uint64_t> advanced_;
  std::size_t log_ = 0;
  std::uint64_t latest_ = 0;
  long latest_rank_ = -1;
  std::uint64_t opened_ = 0;
  std::uint64_t unreadable_line_ = 0;
  std::uint64_t passed_ = 0;
  std::uint64_t next_check_ = 0;
  std::size_t bytes_ = 0;
  unsigned listening_ = 0;
  bool is_adjacent_ = false;
  bool has_crash_ = false;
};

}  // namespace triage
