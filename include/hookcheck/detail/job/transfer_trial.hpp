// The transfer trial. Each rank sends to the rank that is `shift` above it and receives from the
// one as far below, so any number of ranks pairs up, and a rank's traffic does not grow with the
// job. All make the same calls, whatever happens to their buffers.
#pragma once

#include "collectives.h"
#include "ways_out.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Past the sizes at which fabrics stop copying: most do by 256 KiB, and some at 1 MiB.
inline constexpr std::size_t message_sizes[] = {384 << 10, 1536 << 10};
inline constexpr std::size_t largest_message = message_sizes[1];
inline constexpr std::size_t way_count = range<way_out>{ways_out}.size();

class transfer_trial {
 public:
  /// The results go into `process`, which has no routes if this rank was not inspected.
  transfer_trial(snapshot& process, arena& memory, const hookcheck_detail_collectives& job,
                 const hookcheck_detail_messages& messages)
      : process_(process), memory_(memory), job_(job), messages_(messages) {}

  /// With `can_run` false on any rank, no rank sends.
  void run(bool can_run) {
    const std::uint64_t host = digest(copy(memory_, system_names().nodename));
    const int number = static_cast<int>(host >> 33);
    const int half = job_.size / 2;
    bool crosses = meet(half, host);
    int facts[] = {steady_ == nullptr || !can_run, number, -number, !crosses};
    job_.maximum(job_.context, facts, 4);
    const auto [unable, highest, lowest_negated, some_stay_home] = facts;
    if (unable != 0)
      return admit("real messages", "a rank has no memory or no thread for the trial");
    const bool has_hosts = highest != -lowest_negated;
    try_ways();
    // Half the job away is another host if ranks fill the hosts in turn. Otherwise each host has a
    // rank whose neighbour is on another.
    if (has_hosts && some_stay_home != 0 && half != 1) {
      crosses = meet(1, host) || crosses;
      try_ways();
    }
    if (!crosses) {
      admit("messages between hosts",
            job_.size == 1 ? "the job has one rank, which sent to itself"
            : has_hosts
                ? "these ranks had partners on their own host only"
                : "all ranks are on one host, where MPI may not use the fabric or its cache");
    }
    if (!can_take_ways_out(process_))
      return admit("real messages", "the routes of the calls that give memory up are not known");
    for (const transfer& each : results_) {
      if (!each.way.empty()) process_.transfers.push(memory_, each);
    }
  }

 private:
  void admit(text what, text why) { leave_unchecked(process_, memory_, what, why); }

  /// Ranks may share a CPU, so none spins.
  void exchange(void* out, int to, void* in, int from, std::size_t size) {
    messages_.start(messages_.context, out, to, in, from, static_cast<int>(size));
    while (messages_.is_done(messages_.context) == 0) wait_a_little(0);
  }
  void pass_up(void* out, void* in, std::size_t size) { exchange(out, above_, in, below_, size); }
  void pass_down(void* out, void* in, std::size_t size) { exchange(out, below_, in, above_, size); }

  /// Chooses the partners, and says whether one is on another host.
  bool meet(int shift, std::uint64_t host) {
    above_ = (job_.rank + shift) % job_.size;
    below_ = (job_.rank + job_.size - shift) % job_.size;
    std::uint64_t theirs[2] = {};
    pass_up(&host, &theirs[0], sizeof host);
    pass_down(&host, &theirs[1], sizeof host);
    return theirs[0] != host || theirs[1] != host;
  }

  /// Of a message that this rank has received.
  wrong_bytes compare(const char* bytes, std::size_t size, char expected, char old) const {
    if (bytes[0] == expected && std::memcmp(bytes, bytes + 1, size - 1) == 0) return {};
    wrong_bytes wrong{static_cast<std::uint32_t>(size), 0, 0, below_, job_.rank};
    char olds[64];
    std::memset(olds, old, sizeof olds);
    for (std::size_t at = 0; at < size; at += sizeof olds) {
      const bool all_old = std::memcmp(bytes + at, olds, sizeof olds) == 0;
      if (all_old) wrong.old += std::uint32_t{sizeof olds};
      for (std::size_t index = at; !all_old && index < at + sizeof olds; ++index) {
        if (bytes[index] != expected) ++(bytes[index] == old ? wrong.old : wrong.other);
      }
    }
    return wrong;
  }

  static void keep_first(wrong_bytes& kept, const wrong_bytes& got) {
    if (kept.size == 0) kept = got;
  }

  /// The first half of a buffer is sent, and the second receives. Afterwards each meets a buffer
  /// that never changes, so that a wrong byte is the fault of one rank. `theirs` is for the rank
  /// below.
  /// It returns why the way was not really taken, or nothing.
  text try_once(const way_out* way, std::size_t size, transfer& mine, wrong_bytes& theirs) {
    char* const spare = steady_ + 2 * largest_message;
    const char old_letter = static_cast<char>(2 + ++round_ % 50 * 2);
    const char new_letter = static_cast<char>(old_letter + 1);
    char* buffer = way == nullptr ? nullptr : way->get(process_, 2 * size);
    char* halves = buffer == nullptr ? spare : buffer;
    std::memset(halves, old_letter, size);
    pass_up(halves, halves + size, size);
    keep_first(mine.first, compare(halves + size, size, old_letter, 0));

    const renewal again = buffer == nullptr ? renewal{nullptr, "there was no such memory to be had"}
                                            : way->renew(process_, buffer, 2 * size);
    halves = again.buffer == nullptr ? spare : again.buffer;
    std::memset(halves, new_letter, 2 * size);
    pass_up(halves, inbox(), size);
    keep_first(theirs, compare(inbox(), size, new_letter, old_letter));
    pass_up(outbox(), halves + size, size);
    keep_first(mine.received, compare(halves + size, size, steady_letter, new_letter));
    return way == nullptr ? "" : again.failure;
  }

  /// What MPI allocates meanwhile can keep a block of the heap from its place, so those ways get
  /// further attempts. All ranks must know of them.
  void try_way(const way_out& way, bool exists, transfer& mine, wrong_bytes& theirs) {
    text failure;
    for (int attempt = 0, again = 1; attempt < 3 && again != 0; ++attempt) {
      const bool is_needed = exists && (attempt == 0 || !failure.empty());
      failure = {};
      for (const std::size_t size : message_sizes) {
        const text why = try_once(is_needed ? &way : nullptr, size, mine, theirs);
        if (!why.empty()) failure = why;
      }
      again = is_on_heap(way) && !failure.empty() && !same(failure, pages_kept) ? 1 : 0;
      if (is_on_heap(way)) job_.maximum(job_.context, &again, 1);
    }
    if (failure.empty()) return;
    mine.tried = false;
    admit(format(memory_, "real messages after {}", {way.name}), failure);
  }

  void try_ways() {
    // What MPI allocates for a new connection is not to lie above a block of the heap.
    std::memset(outbox(), steady_letter, largest_message);
    pass_up(outbox(), inbox(), largest_message);
    const bool has_ways = can_take_ways_out(process_);
    wrong_bytes theirs[way_count] = {};
    for (std::size_t index = 0; index < way_count; ++index) {
      const way_out& way = ways_out[index];
      const bool exists = has_ways && (way.exists_in == nullptr || way.exists_in(process_));
      transfer& mine = results_[index];
      if (exists && mine.way.empty())
        mine = {way.name, {way.calls[0], way.calls[1]}, way.is_gap, true, {}, {}, {}};
      try_way(way, exists, mine, theirs[index]);
    }
    wrong_bytes own[way_count] = {};
    pass_down(theirs, own, sizeof own);
    for (std::size_t index = 0; index < way_count; ++index)
      keep_first(results_[index].sent, own[index]);
  }

  char* outbox() const { return steady_; }
  char* inbox() const { return steady_ + largest_message; }

  static constexpr char steady_letter = 1;

  snapshot& process_;
  arena& memory_;
  const hookcheck_detail_collectives& job_;
  const hookcheck_detail_messages& messages_;
  /// Never unmapped, since no cache would hear of that.
  char* steady_ = static_cast<char*>(map_pages(4 * largest_message));
  transfer results_[way_count] = {};
  int above_ = 0;
  int below_ = 0;
  unsigned round_ = 0;
};

HOOKCHECK_DETAIL_COLD_END
