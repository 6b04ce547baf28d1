// The accounts that are still being told. Those of many ranks come mixed, with tags or without.
#pragma once

#include <functional>
#include <list>
#include <unordered_map>

#include "origin.hpp"
#include "record.hpp"

namespace triage {

class ledger {
 public:
  explicit ledger(std::function<void(account&&)> closed) : closed_(std::move(closed)) {}

  /// The process's earlier account by the same producer ends here.
  account& open(const producer& by, const origin& from, standing counts_as = standing::crash);

  /// The open account of that process, or else the latest one that `fits` and may be that
  /// process's.
  account* find(const producer& by, const origin& from,
                const std::function<bool(const account&)>& fits);
  account* find(const producer& by, const origin& from);
  account* find_by_pid(const producer& by, const origin& from);

  /// The account in which a frame of that number comes next, or nearly next.
  account* find_for_frame(const producer& by, const origin& from, std::uint64_t number);

  /// A signal that is not fatal makes the account harmless. SIGABRT takes up the process's last
  /// words.
  void set_signal(account& told, int number);

  void add_frame(account& told, log_frame&& one, std::uint64_t number);
  void add_frame(account& told, log_frame&& one) {
    add_frame(told, std::move(one), told.next_number);
  }

  /// Notes that the account goes on.
  void touch(account& told);
  void close(account& told);

  bool has_open(const producer& by) { return !book_of(by).open.empty(); }

  /// Gives `by` the next bit of `listening`. All are enlisted before any account is opened.
  void enlist(const producer& by) { books_.push_back({&by, {}, {}, 0}); }

  /// The producers that have spoken lately and have more to tell, a bit each.
  unsigned listening() const { return listening_; }

  /// Whether there is a crash already, beside which a fragment would not be shown.
  bool has_crash() const { return has_crash_; }

  /// The scanner gives the line of each piece, and whether that follows the last one directly.
  void set_line_counter(std::function<std::uint64_t()> line) { line_ = std::move(line); }
  void set_adjacent(bool adjacent) { is_adjacent_ = adjacent; }
  bool is_adjacent() const { return is_adjacent_; }

  /// Counts text that no reader took, and closes the accounts that it has left far behind.
  void pass(std::size_t bytes);
  void close_all();

 private:
  struct entry;
  using entries = std::list<entry>;

  struct book {
    const producer* by;
    entries open;  ///< the most recently touched last
    std::unordered_map<std::uint64_t, entry*> by_process;
    std::uint64_t listen_until;
  };

  struct entry : account {
    book* in = nullptr;
    entries::iterator self;
    std::uint64_t keys[3] = {};
    std::uint64_t touched_at = 0;
    std::size_t bytes = 0;
  };

  book& book_of(const producer& by);

  static entry* known_as(const book& in, std::uint64_t key);
  unsigned bit_of(const book& in) const { return 1U << (&in - books_.data()); }
  void forget(entry& told);
  void keep_to_budget(const entry& spared);

  std::function<void(account&&)> closed_;
  std::function<std::uint64_t()> line_;
  std::vector<book> books_;
  std::uint64_t latest_ = 0;
  long latest_rank_ = -1;
  std::uint64_t opened_ = 0;
  std::uint64_t passed_ = 0;
  std::uint64_t next_check_ = 0;
  std::size_t bytes_ = 0;
  unsigned listening_ = 0;
  bool is_adjacent_ = false;
  bool has_crash_ = false;
};

/// Whoever prints a message before `abort`.
inline constexpr producer last_words{"message", false, false, true};

}  // namespace triage
