#include "tally.hpp"

#include <hookcheck/detail/verdict/judge.hpp>

#include "cursor.hpp"

namespace triage {

namespace detail = hookcheck::detail;

namespace {

std::uint64_t digest_without_gaps(string_view text, std::uint64_t hash) {
  for (const char letter : text)
    hash = is_solid(letter) ? (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3 : hash;
  return hash;
}

std::uint64_t identity_of(const account& told) {
  std::uint64_t hash = std::hash<const void*>{}(told.by);
  const auto mix = [&](std::uint64_t value) {
    hash = (hash ^ value ^ hash >> 29) * 0x9e3779b97f4a7c15;
  };
  for (const int mark : {told.signal, static_cast<int>(told.counts_as), told.is_whole ? 1 : 0,
                         told.is_launcher ? 1 : 0, told.is_from_outside ? 1 : 0,
                         told.is_stack_overflow ? 1 : 0, told.damage.empty() ? 1 : 0})
    mix(static_cast<std::uint64_t>(mark));
  for (const log_frame& one : told.frames) mix(identity_of(one));
  return digest_without_gaps(told.script_place, digest_without_gaps(told.words, hash));
}

void count_in(group& all, const account& told) {
  if (told.rank >= 0) insert_sorted(all.ranks, static_cast<std::uint64_t>(told.rank), most_ranks);
  if (told.pid != 0) insert_sorted(all.pids, static_cast<std::uint64_t>(told.pid), most_processes);
  for (std::size_t at = all.fault_index; at < told.frames.size() && at < all.fault_index + 4;
       ++at) {
    if (told.frames[at].instruction != 0)
      insert_sorted(at == all.fault_index ? all.faults : all.callers, told.frames[at].instruction,
                    most_processes);
  }
  all.told.line = std::min(all.told.line, told.line);
  all.told.place = std::min(all.told.place, told.place);
  insert_sorted(all.places, told.place, most_processes);
  if (told.follows != 0) insert_sorted(all.followed, told.follows, most_processes);
}

}  // namespace

void tally::add(account&& told) {
  if (told.signal != 0 && !detail::is_fatal_signal(told.signal)) {
    other_signal_ = told.signal;
    return;
  }
  const std::uint64_t content = identity_of(told);
  if (const auto known = by_content_.find(content); known != by_content_.end()) {
    ++groups_[known->second].count;
    return count_in(groups_[known->second], told);
  }
  if (judged_++ % 64 == 0) memory_.emplace();
  const detail::crash_evidence crash = evidence_of(told, *memory_);
  // Each verdict has room of its own, so that a flood of one cannot hide another.
  std::size_t& used =
      of_verdict_[static_cast<std::size_t>(detail::judge_crash(crash, *memory_).kind)];
  if (used == most_of_a_verdict) {
    left_out_ += told.counts_as == standing::crash ? 1 : 0;
    return;
  }
  if (told.counts_as != standing::crash && ++scraps_ > most_of_a_verdict) return;
  used += told.counts_as == standing::crash ? 1 : 0;
  const std::size_t fault_index = detail::find_fault(crash).index;
  by_content_[content] = groups_.size();
  group& added = groups_.emplace_back();
  added.told = std::move(told);
  added.producers = {added.told.by};
  added.fault_index = fault_index;

  count_in(added, added.told);
}

std::vector<group> tally::finish() { return merge_groups(std::move(groups_)); }

}  // namespace triage
