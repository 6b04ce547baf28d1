#include "tally.hpp"

#include "violations.hpp"

namespace triage {

namespace {

std::uint64_t identity_of(const crash_record& record) {
  std::uint64_t hash = std::hash<const void*>{}(record.by);
  const auto mix = [&](std::uint64_t value) {
    hash = (hash ^ value ^ hash >> 29) * 0x9e3779b97f4a7c15;
  };
  for (const int mark : {record.signal, static_cast<int>(record.counts_as), record.is_whole ? 1 : 0,
                         record.is_launcher ? 1 : 0, record.is_from_outside ? 1 : 0,
                         record.is_stack_overflow ? 1 : 0, record.damage.empty() ? 1 : 0})
    mix(static_cast<std::uint64_t>(mark));
  if (record.violated != nullptr && record.saved == nullptr)
    mix(triage::identity_of(*record.violated));
  mix(static_cast<std::uint64_t>(record.code == fault_code::no_page));
  for (const log_frame& one : record.frames) mix(triage::identity_of(one));
  if (const saved_crash* saved = record.saved.get()) {
    mix(digest(saved->made.layer, static_cast<std::uint64_t>(saved->made.kind)));
    if (record.frames.empty())
      mix(digest(saved->made.evidence.empty() ? saved->made.summary : saved->made.evidence[0]));
  }
  return digest_without_gaps(record.script_place, digest_without_gaps(record.words, hash));
}

void count_in(group& all, const crash_record& record) {
  all.count += record.saved == nullptr ? 1 : record.saved->count;
  if (record.saved != nullptr) {
    all.cut_short += record.saved->cut_short;
    for (const std::uint64_t rank : record.saved->ranks) insert_sorted(all.ranks, rank, most_ranks);
  }
  if (record.rank >= 0)
    insert_sorted(all.ranks, static_cast<std::uint64_t>(record.rank), most_ranks);
  if (record.pid != 0)
    insert_sorted(all.pids, static_cast<std::uint64_t>(record.pid), most_processes);
  for (std::size_t at = all.fault_index; at < record.frames.size() && at < all.fault_index + 4;
       ++at) {
    if (record.frames[at].instruction != 0)
      insert_sorted(at == all.fault_index ? all.faults : all.callers, record.frames[at].instruction,
                    most_processes);
  }
  if (all.record.log == record.log) all.record.line = std::min(all.record.line, record.line);
  insert_sorted(all.logs, record.log, most_ranks);
  all.record.place = std::min(all.record.place, record.place);
  insert_sorted(all.places, record.place, most_processes);
  if (record.follows != 0) insert_sorted(all.followed, record.follows, most_processes);
}

/// What the frames alone make of a record: a death, a hang, or nothing for a thread that only
/// waits.
std::optional<record_kind> weigh(const crash_record& record, bool was_stopped, arena& memory) {
  const incident crash = incident_of(record, memory);
  const verdict made = verdict_of(record, crash, memory);
  const fault_place fault = find_fault(crash);
  if (made.is_idle) return std::nullopt;
  if (!was_stopped && fault.index != 0 &&
      (fault.index != fault.handler_frames || is_trampoline(crash.frames[fault.index - 1])))
    return record_kind::crash;
  if (!made.is_hang) return record.counts_as;
  return record.counts_as == record_kind::bystander ? record_kind::fragment : record_kind::crash;
}

}  // namespace

arena& tally::scratch() {
  if (judged_++ % 64 == 0) memory_.emplace();
  return *memory_;
}

/// Of a record without a fatal signal.
bool tally::is_worth_showing(crash_record& record) {
  const bool was_stopped = record.signal != 0;
  if (was_stopped && record.counts_as == record_kind::exit_notice) other_signal_ = record.signal;
  if (record.frames.empty()) return record.counts_as == record_kind::crash;
  if (weighed_.size() == most_ranks) weighed_.clear();
  const auto [known, is_new] = weighed_.try_emplace(identity_of(record));
  record.signal = 0;
  if (is_new) known->second = weigh(record, was_stopped, scratch());
  if (!known->second && !was_stopped) ++idle_threads_;
  record.counts_as = known->second.value_or(record_kind::bystander);
  return record.counts_as != record_kind::bystander;
}

void tally::add(crash_record&& record) {
  if (!is_fatal_signal(record.signal) && record.message == message_kind::none &&
      record.saved == nullptr && !is_worth_showing(record))
    return;
  const std::uint64_t content = identity_of(record);
  if (const auto known = by_content_.find(content); known != by_content_.end()) {
    return count_in(groups_[known->second], record);
  }
  const incident crash = incident_of(record, scratch());
  const verdict made = verdict_of(record, crash, *memory_);
  // A thread that only waits had no fault, and gives way to any that had.
  if (made.is_idle) record.counts_as = record_kind::fragment;
  // Each verdict has room of its own, so that a flood of one cannot hide another.
  std::size_t& used = of_verdict_[static_cast<std::size_t>(made.kind)];
  if (used == most_of_a_verdict) {
    left_out_ += record.counts_as == record_kind::crash ? 1 : 0;
    return;
  }
  if (record.counts_as != record_kind::crash && ++scraps_ > most_of_a_verdict) return;
  used += record.counts_as == record_kind::crash ? 1 : 0;
  const std::size_t fault_index = find_fault(crash).index;
  by_content_[content] = groups_.size();
  group& added = groups_.emplace_back();
  added.record = std::move(record);
  added.producers = {added.record.by};
  added.fault_index = fault_index;

  count_in(added, added.record);
}

std::vector<group> tally::finish() { return merge_groups(std::move(groups_)); }

}  // namespace triage
