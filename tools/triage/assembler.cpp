#include "assembler.hpp"

#include <algorithm>
#include <cstring>
#include <hookcheck/detail/stack/names.hpp>

namespace triage {
namespace {

constexpr std::size_t budget = std::size_t{20} << 20;
constexpr std::uint64_t farthest = std::uint64_t{128} << 10;  // other output within one record
constexpr std::uint64_t farthest_message = std::uint64_t{16} << 10;
constexpr std::uint64_t nearby = 3000;  // for frames that nothing but their shape tells from it

// 0 is no key.
std::uint64_t pid_key(const origin& from) {
  return from.pid == 0 ? 0 : (from.host + static_cast<std::uint64_t>(from.pid)) << 1 | 1;
}
std::uint64_t rank_key(long rank) { return static_cast<std::uint64_t>(rank + 1) << 1; }

bool is_outermost(const log_frame& one) {
  return std::strchr("mM_sc", one.function[0]) != nullptr &&
         matches("main MAIN__ __libc_start_* _start start_thread clone clone3 __clone __clone3",
                 one.function);
}

}  // namespace

assembler::queue& assembler::queue_of(const producer& by) {
  // That of `anyone` is the last, and also serves those who have none.
  if (by.does(has_plain_frames)) return queues_.back();
  return *std::find_if(queues_.begin(), queues_.end() - 1,
                       [&](const queue& each) { return each.by == &by; });
}

crash_record& assembler::open(const producer& by, const origin& from, record_kind counts_as) {
  queue& in = queue_of(by);
  const std::uint64_t keys[] = {pid_key(from), rank_key(from.rank), rank_key(from.joined_rank)};
  // A rank may be several processes, but only a producer that marks its lines can tell them apart.
  if (entry* earlier =
          known_as(in, keys[from.pid != 0 && (by.does(marks_pids) || from.rank < 0) ? 0 : 1]))
    close(*earlier);
  entry& record = in.open.emplace_back();
  record.in = &in;
  record.self = std::prev(in.open.end());
  for (std::size_t index = 0; index < 3; ++index) {
    record.keys[index] = keys[index];
    // The joined rank is a guess, and gives way to a record that is still being read.
    const entry* holder = index == 2 ? known_as(in, keys[index]) : nullptr;
    if (keys[index] != 0 && (holder == nullptr || holder->is_whole))
      in.by_process[keys[index]] = &record;
  }
  record.by = &by;
  record.counts_as = counts_as;
  record.place = ++opened_;
  record.lacks_start = counts_as == record_kind::fragment;
  record.log = log_;
  record.line = line_();
  record.rank = from.rank;
  record.pid = from.pid;
  record.follows = is_adjacent_ && latest_rank_ == from.rank ? latest_ : 0;
  record.bytes = sizeof record + 128;
  bytes_ += record.bytes;

  touch(record);
  keep_to_budget(record);
  return record;
}

assembler::entry* assembler::known_as(const queue& in, std::uint64_t key) {
  const auto known = key == 0 ? in.by_process.end() : in.by_process.find(key);
  return known == in.by_process.end() ? nullptr : known->second;
}

crash_record* assembler::find_by_pid(const producer& by, const origin& from) {
  return known_as(queue_of(by), pid_key(from));
}

crash_record* assembler::find(const producer& by, const origin& from,
                              const std::function<bool(const crash_record&)>& suits,
                              std::size_t depth) {
  const auto fits = [&](const crash_record& each) {
    return (each.by == &by || &by == &anyone) && suits(each);
  };
  queue& in = queue_of(by);
  if (in.open.empty()) return nullptr;
  if (by.does(marks_pids) && from.pid != 0) return known_as(in, pid_key(from));
  for (const long rank : {from.rank, from.joined_rank}) {
    entry* own = known_as(in, rank_key(rank));
    if (own != nullptr && fits(*own)) return own;
  }
  std::size_t searched = 0;
  for (auto each = in.open.rbegin(); each != in.open.rend() && searched++ < depth; ++each) {
    if ((from.rank < 0 || each->rank < 0 || each->rank == from.rank) && fits(*each)) return &*each;
  }
  return nullptr;
}

crash_record* assembler::find(const producer& by, const origin& from) {
  return find(by, from, [](const crash_record&) { return true; });
}

crash_record* assembler::find_for_frame(const producer& by, const origin& from,
                                        std::uint64_t number) {
  const auto within = [&](std::uint64_t most_lost) {
    return find(by, from,
                [&](const crash_record& each) { return number - each.next_number <= most_lost; });
  };
  crash_record* record = within(0);
  return record != nullptr || number == 0 ? record : within(3);
}

void assembler::set_signal(crash_record& record, int number) {
  record.signal = number;
  if (!is_fatal_signal(number)) record.counts_as = record_kind::bystander;
  if (number == SIGABRT) take_up_message(record);
}

bool assembler::is_near(const crash_record& record) const {
  return passed_ - static_cast<const entry&>(record).touched_at < nearby;
}

void assembler::take_up_message(crash_record& record) {
  if ((record.signal != SIGABRT && record.signal != 0) || record.message != message_kind::none ||
      record.counts_as >= record_kind::bystander)
    return;
  origin same_rank;
  same_rank.rank = record.rank;
  auto* said = static_cast<entry*>(find(before_abort, same_rank));
  if (said == nullptr || passed_ - said->touched_at > farthest_message) return;
  record.signal = SIGABRT;
  record.counts_as = record_kind::crash;
  record.program = said->program;
  record.message = said->message;
  record.speaker = said->speaker;
  record.words = said->words;
  if (said->violated != nullptr) {
    record.damage = said->damage;
    record.violated = said->violated;
  }
  record.line = said->line;
  forget(*said);
}

void assembler::add_frame(crash_record& record, log_frame&& one, std::uint64_t number) {
  touch(record);
  const std::uint64_t lost = number > record.next_number ? number - record.next_number : 0;
  record.next_number = number + 1;
  if (record.is_whole && !record.is_reversed) return;
  if (record.frames.size() == most_frames) record.frames.pop_back();
  has_crash_ |= record.counts_as == record_kind::crash && is_fatal_signal(record.signal);
  record.lost_frames += lost;
  const std::size_t bytes =
      2 * sizeof one + one.object.capacity() + one.function.capacity() + one.source.capacity();
  record.is_whole |= is_outermost(one) || record.frames.size() + 1 == most_frames;
  if (record.frames.empty()) record.frames.reserve(8);
  record.frames.insert(record.is_reversed ? record.frames.begin() : record.frames.end(),
                       std::move(one));
  if (record.is_whole) touch(record);
  charge(record, bytes);
}

bool assembler::settle_advanced(std::uint64_t identity) {
  const auto found = std::find(advanced_.begin(), advanced_.end(), identity);
  if (found == advanced_.end()) return false;
  advanced_.erase(found);
  return true;
}

void assembler::charge(crash_record& record, std::size_t bytes) {
  auto& kept = static_cast<entry&>(record);
  kept.bytes += bytes;
  bytes_ += bytes;
  keep_to_budget(kept);
}

void assembler::touch(crash_record& record) {
  auto& kept = static_cast<entry&>(record);
  kept.touched_at = passed_;
  kept.in->open.splice(kept.in->open.end(), kept.in->open, kept.self);
  // Only an end mark or the outermost frames can follow in a whole record. Frames behind "#" are
  // found by that, and only a launcher's tag can join them to a line below.
  const bool is_plain = record.by->does(has_plain_frames);
  const std::uint64_t reach = record.is_whole ? 1024 : is_plain ? nearby : farthest;
  if (kept.in->open.size() == 1) kept.in->listen_until = 0;
  if (!is_plain || record.rank >= 0 || !record.is_numbered) {
    kept.in->listen_until = std::max(kept.in->listen_until, passed_ + reach);
    listening_ |= bit_of(*kept.in);
  }
  latest_ = record.place;
  latest_rank_ = record.rank;
}

void assembler::forget(entry& record) {
  for (const std::uint64_t key : record.keys) {
    if (known_as(*record.in, key) == &record) record.in->by_process.erase(key);
  }
  bytes_ -= record.bytes;

  queue& in = *record.in;
  in.open.erase(record.self);
  if (!in.open.empty()) return;
  in.listen_until = 0;
  listening_ &= ~bit_of(in);
}

void assembler::close(crash_record& record) {
  auto& kept = static_cast<entry&>(record);
  if (record.counts_as != record_kind::harmless) closed_(std::move(record));
  forget(kept);
}

/// Closes the records that have been silent for longest, in the fullest queue.
void assembler::keep_to_budget(const entry& spared) {
  while (bytes_ > budget) {
    queue* fullest = &queues_.front();
    for (queue& each : queues_) fullest = each.open.size() > fullest->open.size() ? &each : fullest;
    if (&fullest->open.front() == &spared) return;
    close(fullest->open.front());
  }
}

void assembler::pass(std::size_t bytes) {
  passed_ += bytes;
  if (passed_ < next_check_) return;
  next_check_ = passed_ + 1024;
  for (queue& each : queues_) {
    if (passed_ > each.listen_until) listening_ &= ~bit_of(each);
    while (!each.open.empty() && passed_ - each.open.front().touched_at >
                                     (each.open.front().is_whole ? farthest_message : farthest))
      close(each.open.front());
  }
}

void assembler::close_all() {
  for (queue& each : queues_) {
    while (!each.open.empty()) close(each.open.front());
  }
  seen_.clear();
  advanced_.clear();
  has_crash_ = false;
  latest_ = 0;
  ++log_;
}

}  // namespace triage
