#include "group.hpp"

#include <map>
#include <tuple>
#include <utility>

#include "violations.hpp"

namespace triage {
namespace {

using hookcheck::range;

bool is_complete(const crash_record& record) {
  return record.is_whole || !record.script_place.empty();
}

bool is_same(const log_frame& one, const log_frame& other) {
  return identity_of(one) == identity_of(other);
}

/// Whether the frames of `part` are those of `whole`, less the ones that it is known to lack.
bool has_frames_of(const crash_record& whole, const crash_record& part) {
  std::size_t matched = 0;
  std::uint64_t skipped = 0;
  for (const log_frame& one : whole.frames) {
    if (matched < part.frames.size() && is_same(one, part.frames[matched])) {
      ++matched;
    } else if ((matched < part.frames.size() || part.is_whole) && ++skipped > part.lost_frames) {
      return false;
    }
  }
  return matched == part.frames.size();
}

/// Whether `part` says nothing that `whole` does not.
bool covers(const crash_record& whole, const crash_record& part) {
  if (part.saved != nullptr) return false;
  if (whole.counts_as == record_kind::fragment && part.counts_as == record_kind::fragment &&
      !part.frames.empty()) {
    return std::search(whole.frames.begin(), whole.frames.end(), part.frames.begin(),
                       part.frames.end(), is_same) != whole.frames.end();
  }
  const bool is_bare = part.frames.empty() && part.script_place.empty();
  return whole.counts_as == record_kind::crash && part.counts_as == record_kind::crash &&
         whole.message != message_kind::hook_warning &&
         part.message != message_kind::hook_warning &&
         (whole.by == part.by || (is_bare && !part.words.empty())) &&
         (part.signal == 0 || part.signal == whole.signal) &&
         (part.words.empty() || part.words == whole.words) &&
         (part.violated == nullptr ||
          (whole.violated != nullptr && is_same_bug(*whole.violated, *part.violated))) &&
         (part.script_place.empty() || part.script_place == whole.script_place) &&
         has_frames_of(whole, part);
}

bool share(const std::vector<std::uint64_t>& some, const std::vector<std::uint64_t>& others,
           std::uint64_t slack) {
  return std::any_of(some.begin(), some.end(), [&](std::uint64_t one) {
    const auto near = std::lower_bound(others.begin(), others.end(), one - std::min(one, slack));
    return near != others.end() && *near <= one + slack;
  });
}

const std::string& faulting_function(const group& all) {
  static const std::string none;
  return all.fault_index < all.record.frames.size() ? all.record.frames[all.fault_index].function
                                                    : none;
}

/// Whether `later` is another handler's record of the deaths in `first`.
bool echoes(const group& later, const group& first) {
  const crash_record& one = first.record;
  const crash_record& other = later.record;
  if ((one.saved != nullptr && other.saved != nullptr) || !share(first.logs, later.logs, 0) ||
      one.counts_as != record_kind::crash || other.counts_as != record_kind::crash ||
      one.message == message_kind::hook_warning || other.message == message_kind::hook_warning)
    return false;
  const bool same_process = share(first.pids, later.pids, 0);
  const bool same_function =
      !faulting_function(first).empty() && faulting_function(first) == faulting_function(later);
  const auto passes_on = [](const producer* by) { return by->does(passes_signal_on); };
  const bool was_passed_on =
      std::any_of(first.producers.begin(), first.producers.end(), passes_on) &&
      (same_process || share(first.places, later.followed, 0) ||
       share(first.ranks, later.ranks, 0));
  if (other.by->does(looks_afterwards) && one.by != other.by &&
      (other.signal == 0 || other.signal == one.signal)) {
    const auto is_fault = [&](const log_frame& each) {
      return !each.function.empty() && each.function == faulting_function(first);
    };
    if ((one.frames.empty() && one.script_place.empty() &&
         (one.signal != SIGABRT || other.signal != 0 || later.fault_index != 0)) ||
        std::any_of(other.frames.begin(), other.frames.end(), is_fault))
      return true;
  }
  // A diagnostic or a failed assertion has no signal, and comes before the one that ends the
  // process.
  if (one.signal == 0 && other.signal != 0) return was_passed_on || (same_process && same_function);
  if (one.signal != other.signal ||
      std::count(first.producers.begin(), first.producers.end(), other.by) != 0)
    return false;
  if (same_process || share(first.faults, later.faults, 1)) return true;
  if (!first.pids.empty() && !later.pids.empty()) return false;
  // Abseil goes on to an interpreter's handler, which prints the script's side of the same death.
  const bool adds_script = one.has_frame_sizes && other.frames.empty() && other.log == one.log &&
                           other.line - one.line <= 4 * most_frames;
  return was_passed_on || same_function || adds_script ||
         (one.signal == SIGABRT &&
          (share(first.faults, later.callers, 1) || share(first.callers, later.faults, 1)));
}

/// How much a record can tell.
int worth_of(const group& all) {
  const crash_record& record = all.record;
  const bool has_fault = all.fault_index < record.frames.size();
  const bool blames_hook =
      record.saved != nullptr && record.saved->made.kind == verdict_kind::hook_layer;
  return (record.damage.empty() && !blames_hook ? 0 : 16) + (record.saved != nullptr ? 8 : 0) +
         (record.is_stack_overflow ? 16 : 0) +
         (record.message == message_kind::diagnostic && record.signal == 0 ? 16 : 0) +
         (has_fault ? 4 : 0) +
         (has_fault && !record.frames[all.fault_index].object.empty() ? 2 : 0) +
         (faulting_function(all).empty() ? 0 : 1);
}

/// Moves what else is known into `into`, and leaves `from` with a count of 0.
void absorb(group& into, group& from) {
  for (const std::uint64_t place : from.places) insert_sorted(into.places, place, most_processes);
  for (const std::uint64_t rank : from.ranks) insert_sorted(into.ranks, rank, most_ranks);
  for (const std::uint64_t pid : from.pids) insert_sorted(into.pids, pid, most_processes);
  for (const producer* by : from.producers) {
    if (std::count(into.producers.begin(), into.producers.end(), by) == 0)
      into.producers.push_back(by);
  }
  crash_record& record = into.record;
  for (const std::uint64_t log : from.logs) insert_sorted(into.logs, log, most_ranks);
  std::tie(record.log, record.line) =
      std::min(std::pair{record.log, record.line}, std::pair{from.record.log, from.record.line});
  if (record.code == fault_code::unknown) record.code = from.record.code;
  if (record.fault_address == 0) record.fault_address = from.record.fault_address;
  if (record.signal == 0) record.signal = from.record.signal;
  if (record.script_place.empty()) record.script_place = from.record.script_place;
  if (record.message == message_kind::none) {
    record.message = from.record.message;
    record.speaker = from.record.speaker;
    record.words = from.record.words;
  }
  from.count = 0;
}

/// One bug on many ranks is noticed at a free on one, and at the launcher's SIGTERM on another.
void merge_violations(std::vector<group>& groups) {
  const auto is_violation = [](const group& each) {
    return each.count != 0 && each.record.violated != nullptr && each.record.saved == nullptr;
  };
  for (auto part = groups.rbegin(); part != groups.rend(); ++part) {
    for (group& whole : groups) {
      if (&whole == &*part || !is_violation(whole) || !is_violation(*part) ||
          !is_same_bug(*whole.record.violated, *part->record.violated))
        continue;
      // A process may print its violation both as text and as JSON.
      const bool is_echo = whole.record.by != part->record.by && share(whole.pids, part->pids, 0);
      whole.count = is_echo ? std::max(whole.count, part->count) : whole.count + part->count;
      absorb(whole, *part);
    }
  }
}

void merge_parts(std::vector<group>& groups) {
  for (group& part : groups) {
    group* best = nullptr;
    for (group& whole : groups) {
      if (&whole == &part || whole.count == 0 || !covers(whole.record, part.record)) continue;
      if (covers(part.record, whole.record) && is_complete(part.record) &&
          !is_complete(whole.record))
        continue;
      if (best == nullptr || std::pair{is_complete(whole.record), whole.count} >
                                 std::pair{is_complete(best->record), best->count})
        best = &whole;
    }
    if (best == nullptr) continue;
    (is_complete(part.record) ? best->count : best->cut_short) += part.count;
    best->cut_short += part.cut_short;
    absorb(*best, part);
  }
}

void merge_echoes(std::vector<group>& groups) {
  for (auto later = groups.begin(); later != groups.end(); ++later) {
    for (auto first = groups.begin(); first != later && later->count != 0; ++first) {
      if (first->count == 0 || !echoes(*later, *first)) continue;
      if (worth_of(*later) > worth_of(*first)) {
        std::swap(*later, *first);
        std::swap(later->producers, first->producers);
      }
      first->count = std::max(first->count, later->count);
      absorb(*first, *later);
    }
  }
}

/// The frames from the innermost that is no runtime code. None if hooks or the heap are involved,
/// since the place of such a fault says little about its cause.
range<log_frame> frames_of_own_fault(const group& all) {
  const crash_record& record = all.record;
  if (record.counts_as != record_kind::crash || record.lacks_start) return {};
  arena memory;
  const incident crash = incident_of(record, memory);
  if (verdict_of(record, crash, memory).kind != verdict_kind::unrelated) return {};
  std::size_t at = std::min(all.fault_index, record.frames.size());
  while (at < crash.frames.size() && is_runtime(crash.frames[at])) ++at;
  return {record.frames.data() + at, record.frames.size() - at};
}

/// Two calls of a library may be two bugs, though it faults at one place. So without a source line
/// the paths must part within the object that has the fault.
bool is_same_fault(range<log_frame> one, range<log_frame> other) {
  if (one.empty() || other.empty() || !is_same(one[0], other[0])) return false;
  if (!one[0].source.empty()) return one[0].source == other[0].source;
  if (one[0].instruction == 0 || (one[0].instruction - other[0].instruction) % 4096 != 0)
    return false;
  const auto [rest, other_rest] =
      std::mismatch(one.begin(), one.end(), other.begin(), other.end(), is_same);
  return (rest != one.end() && rest->object == one[0].object) ||
         (other_rest != other.end() && other_rest->object == one[0].object);
}

/// The ranks of a job reach one fault by different callers, or at different depths of a recursion.
void merge_call_paths(std::vector<group>& groups) {
  std::vector<range<log_frame>> frames;
  frames.reserve(groups.size());
  for (const group& each : groups)
    frames.push_back(each.count == 0 ? range<log_frame>{} : frames_of_own_fault(each));
  for (std::size_t at = 0; at < groups.size(); ++at) {
    group& later = groups[at];
    for (std::size_t before = 0; before < at && later.count != 0; ++before) {
      group& first = groups[before];
      const bool is_one_job =
          first.ranks.empty() || later.ranks.empty()
              ? share(first.logs, later.logs, 0) && !first.pids.empty() && !later.pids.empty()
              : !share(first.ranks, later.ranks, 0);
      if (first.count == 0 || !is_one_job || first.record.by != later.record.by ||
          first.record.signal != later.record.signal || first.record.words != later.record.words ||
          !is_same_fault(frames[before], frames[at]))
        continue;
      first.count += later.count;
      first.cut_short += later.cut_short;
      first.has_other_callers = true;
      absorb(first, later);
    }
  }
}

/// One overrun makes each rank's allocator complain in other words, and in another place.
void merge_complaints(std::vector<group>& groups) {
  const auto is_complaint = [](const group& each) {
    return each.count != 0 && each.record.message == message_kind::diagnostic &&
           each.record.speaker == &glibc_layer && each.record.damage.empty();
  };
  for (auto later = groups.begin(); later != groups.end(); ++later) {
    for (auto first = groups.begin(); first != later && is_complaint(*later); ++first) {
      crash_record& one = first->record;
      const crash_record& other = later->record;
      if (!is_complaint(*first) || one.program != other.program ||
          !share(first->logs, later->logs, 0) ||
          (one.by != other.by && !one.frames.empty() && !other.frames.empty()))
        continue;
      if (worth_of(*later) > worth_of(*first)) {
        std::swap(*later, *first);
        one.other_words.swap(later->record.other_words);
      }
      if (one.words != other.words && one.other_words.size() < 4 &&
          std::count(one.other_words.begin(), one.other_words.end(), other.words) == 0)
        one.other_words.push_back(other.words);
      first->count += later->count;
      absorb(*first, *later);
    }
  }
}

}  // namespace

std::vector<group> merge_groups(std::vector<group> groups) {
  std::sort(groups.begin(), groups.end(), [](const group& one, const group& other) {
    return one.record.place < other.record.place;
  });
  merge_violations(groups);
  merge_parts(groups);
  merge_echoes(groups);
  merge_call_paths(groups);
  merge_complaints(groups);

  for (const group& launcher : groups) {
    for (group& each : groups)
      each.record.is_launcher |= launcher.record.is_launcher && share(launcher.pids, each.pids, 0);
  }

  // What is less than a crash is shown only for a log that has nothing better.
  std::map<std::uint64_t, record_kind> best;
  for (group& each : groups) {
    each.record.first_by = each.producers[0];
    if (each.count == 0 || each.record.message == message_kind::hook_warning) continue;
    for (const std::uint64_t log : each.logs) {
      record_kind& kind = best.emplace(log, record_kind::harmless).first->second;
      kind = std::min(kind, each.record.counts_as);
    }
  }
  const auto is_dropped = [&](const group& each) {
    return each.count == 0 ||
           std::all_of(each.logs.begin(), each.logs.end(),
                       [&](std::uint64_t log) { return each.record.counts_as > best[log]; });
  };
  groups.erase(std::remove_if(groups.begin(), groups.end(), is_dropped), groups.end());
  return groups;
}

}  // namespace triage
