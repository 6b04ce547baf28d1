// The transfer trial. Each rank sends to the rank that is `shift` above it and receives from the
// one as far below, so any number of ranks pairs up, and a rank's traffic does not grow with the
// job. All make the same calls, whatever happens to their buffers.
#pragma once

#include "collectives.h"
#include "transport.hpp"
#include "ways_out.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Past the sizes at which fabrics stop copying: most do by 256 KiB, and some at 1 MiB.
inline constexpr std::size_t message_sizes[] = {384 << 10, 1536 << 10};
inline constexpr std::size_t largest_message = message_sizes[1];
inline constexpr std::size_t way_count = range<way_out>{ways_out}.size();

class transfer_trial {
 public:
  /// The results go into `process`, which has no routes if this rank was not inspected.
  transfer_trial(snapshot& process, arena& memory, const hookcheck_detail_collectives& job)
      : process_(process), memory_(memory), job_(job) {}

  /// Returns the way that the messages went. With `can_run` false on any rank, no rank sends, and
  /// that is empty.
  text try_messages(bool can_run) {
    const std::uint64_t host = digest(copy(memory_, system_names().nodename));
    const int number = static_cast<int>(host >> 33);
    const int half = job_.size / 2;
    const traffic_counts before = read_traffic_counts(process_, memory_);
    bool crosses = meet(half, host);
    int facts[] = {steady_ == nullptr || !can_run, number, -number, !crosses};
    job_.maximum(job_.context, facts, 4);
    const auto [unable, highest, lowest_negated, some_stay_home] = facts;
    if (unable != 0) {
      admit("real messages", "a rank has no memory or no thread for the trial");
      return "";
    }
    const bool has_hosts = highest != -lowest_negated;
    try_ways();
    // Half the job away is another host if ranks fill the hosts in turn. Otherwise each host has a
    // rank whose neighbour is on another.
    has_two_passes_ = has_hosts && some_stay_home != 0 && half != 1;
    if (has_two_passes_) {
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
    const traffic_counts now = read_traffic_counts(process_, memory_);
    observed_traffic seen{now.tcp_bytes > before.tcp_bytes + bytes_received_ / 4, crosses,
                          now.cache_hits > before.cache_hits};
    for (const transfer& each : results_) seen.met_cache = seen.met_cache || is_stale(each);
    record_results();
    if (!seen.met_cache) {
      admit("a registration cache",
            seen.by_tcp ? "the messages went over TCP, which has none; a fabric, if there is one, "
                          "was not used"
                        : "the messages were not shown to pass through one, so the trial could "
                          "not have failed");
    }
    admit_gpu_memory(process_, memory_);
    return describe_transport(process_, seen, memory_);
  }

  /// It follows a `try_messages` that has sent some. One-sided transfers may take other components
  /// than messages do, and so other caches.
  void try_window() {
    is_one_sided_ = true;
    int failed =
        job_.open_window(job_.context, inbox(), static_cast<int>(2 * largest_message)) == 0;
    job_.maximum(job_.context, &failed, 1);
    if (failed != 0) return admit("one-sided transfers", "this MPI could not make a window");
    process_.uses_windows = true;
    try_ways();
    if (has_two_passes_) {
      choose_partners(job_.size / 2);
      try_ways();
    }
    job_.close_window(job_.context);
    record_results();
  }

 private:
  void admit(text what, text why) { leave_unchecked(process_, memory_, what, why); }
  text kind() const { return is_one_sided_ ? "one-sided transfers" : "real messages"; }

  void record_results() {
    if (!can_take_ways_out(process_))
      admit(kind(), "it is not known which libraries get the calls that release memory");
    for (transfer& each : results_) {
      if (!each.way.empty()) process_.transfers.push(memory_, each);
      each = {};
    }
  }

  /// Ranks may share a CPU, so none spins.
  void exchange(void* out, int to, void* in, int from, std::size_t size) {
    job_.start(job_.context, out, to, in, from, static_cast<int>(size));
    while (job_.is_done(job_.context) == 0) wait_a_little(0);
    bytes_received_ += size;
  }
  void pass_up(void* out, void* in, std::size_t size) { exchange(out, above_, in, below_, size); }
  void pass_down(void* out, void* in, std::size_t size) { exchange(out, below_, in, above_, size); }

  /// Sends `out` into the inbox above, and fills `in` from the outbox below.
  void cross(char* out, char* in, std::size_t size) {
    if (is_one_sided_) {
      return job_.put_and_get(job_.context, out, above_, in, below_,
                              static_cast<int>(outbox() - inbox()), static_cast<int>(size));
    }
    pass_up(out, inbox(), size);
    pass_up(outbox(), in, size);
  }

  void choose_partners(int shift) {
    above_ = (job_.rank + shift) % job_.size;
    below_ = (job_.rank + job_.size - shift) % job_.size;
  }

  /// Chooses the partners, and says whether one is on another host.
  bool meet(int shift, std::uint64_t host) {
    choose_partners(shift);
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

  /// The first half of a buffer is sent, and the second receives. Each meets a buffer whose pages
  /// never change, so that a wrong byte is the fault of one rank. `theirs` is for the rank below.
  /// It returns why the way was not really taken, or nothing.
  text try_once(const way_out* way, std::size_t size, transfer& mine, wrong_bytes& theirs) {
    const char old_letter = static_cast<char>(2 + ++round_ % 50 * 2);
    const char new_letter = static_cast<char>(old_letter + 1);
    char* buffer = way == nullptr ? nullptr : way->get(process_, 2 * size);
    char* halves = buffer == nullptr ? spare() : buffer;
    std::memset(halves, old_letter, size);
    if (is_one_sided_) {
      cross(halves, halves + size, size);
    } else {
      pass_up(halves, halves + size, size);
    }
    keep_first(mine.first, compare(is_one_sided_ ? inbox() : halves + size, size, old_letter, 0));

    const renewal again = buffer == nullptr ? renewal{nullptr, "there was no such memory to be had"}
                                            : way->renew(process_, buffer, 2 * size);
    halves = again.buffer == nullptr ? spare() : again.buffer;
    std::memset(halves, new_letter, 2 * size);
    cross(halves, halves + size, size);
    keep_first(theirs, compare(inbox(), size, new_letter, old_letter));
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
        if (is_one_sided_) break;  // no MPI copies a one-sided transfer of the smaller size
      }
      again = is_on_heap(way) && !failure.empty() && !same(failure, pages_kept) ? 1 : 0;
      if (is_on_heap(way)) job_.maximum(job_.context, &again, 1);
    }
    if (failure.empty()) return;
    mine.tried = false;
    admit(format(memory_, "{} after {}", {kind(), way.name}), failure);
  }

  void try_ways() {
    // What MPI allocates for a new connection is not to lie above a block of the heap.
    if (is_one_sided_) {
      cross(spare(), spare() + message_sizes[0], message_sizes[0]);
    } else {
      std::memset(outbox(), steady_letter, largest_message);
      pass_up(outbox(), inbox(), largest_message);
    }
    const bool has_ways = can_take_ways_out(process_);
    wrong_bytes theirs[way_count] = {};
    for (std::size_t index = 0; index < way_count; ++index) {
      const way_out& way = ways_out[index];
      if (way.is_gap && is_one_sided_) continue;
      const bool exists = has_ways && (way.exists_in == nullptr || way.exists_in(process_));
      transfer& mine = results_[index];
      if (exists && mine.way.empty())
        mine = {way.name, {way.calls[0], way.calls[1]}, way.is_gap, is_one_sided_, true, {}, {},
                {}};
      try_way(way, exists, mine, theirs[index]);
    }
    wrong_bytes own[way_count] = {};
    pass_down(theirs, own, sizeof own);
    for (std::size_t index = 0; index < way_count; ++index)
      keep_first(results_[index].sent, own[index]);
  }

  // The first two are the window.
  char* inbox() const { return steady_; }
  char* outbox() const { return steady_ + largest_message; }
  char* spare() const { return steady_ + 2 * largest_message; }

  static constexpr char steady_letter = 1;

  snapshot& process_;
  arena& memory_;
  const hookcheck_detail_collectives& job_;
  /// Never unmapped, since no cache would hear of that.
  char* steady_ = static_cast<char*>(map_pages(4 * largest_message));
  transfer results_[way_count] = {};
  int above_ = 0;
  int below_ = 0;
  unsigned round_ = 0;
  std::uint64_t bytes_received_ = 0;
  bool has_two_passes_ = false;
  bool is_one_sided_ = false;
};

HOOKCHECK_DETAIL_COLD_END
