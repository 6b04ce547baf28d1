// [node7:4121] *** Process received signal ***
// [node7:4121] Signal: Segmentation fault (11)
// [node7:4121] [ 1] ./app(solve+0x1a)[0x55d3a0c011b4]
// [node7:4121] *** End of error message ***
//
// A frame's prefix, number and text are three writes, between which other ranks get theirs in. Only
// the prefix says whose it is. But ranks that die alike print the same text behind the same frames,
// so the first to print a frame tells where it belongs for all others.
#include "../group.hpp"
#include "../reader.hpp"

namespace triage {
namespace {

constexpr producer open_mpi{"Open MPI", starts_in_handler | marks_pids};

bool awaits_text(const crash_record& record) { return record.awaited_frame.has_value(); }

/// Each process has its libraries at addresses of its own.
bool may_hold(const crash_record& record, const log_frame& one) {
  return awaits_text(record) &&
         std::none_of(record.frames.begin(), record.frames.end(), [&](const log_frame& other) {
           return other.in_object != 0 && one.in_object != 0 && other.object == one.object &&
                  other.instruction - other.in_object != one.instruction - one.in_object;
         });
}

std::uint64_t path_of(const crash_record& record) {
  return record.call_path + static_cast<std::uint64_t>(record.signal);
}

std::uint64_t path_through(const crash_record& record, const log_frame& one) {
  return (path_of(record) ^ identity_of(one) ^ path_of(record) >> 29) * 0x9e3779b97f4a7c15 + 1;
}

bool is_same(const log_frame& one, const log_frame& other) {
  return identity_of(one) == identity_of(other);
}

void add_text(crash_record& record, log_frame&& one, assembler& records) {
  const std::uint64_t path = path_through(record, one);
  records.note_seen(~path_of(record));
  records.note_seen(path);
  record.call_path = path;
  const auto number = *std::exchange(record.awaited_frame, std::nullopt);
  records.add_frame(record, std::move(one), number);
}

/// A recursion prints one text under many numbers. If a rank goes on while its record still awaits
/// the frame before, another record has got that text, and the other's own is still to come. So
/// this one gets a copy in advance. Null if no record awaits that frame.
crash_record* advance_text(std::uint64_t number, const origin& from, assembler& records) {
  crash_record* owner = records.find(open_mpi, from, [&](const crash_record& each) {
    return awaits_text(each) && *each.awaited_frame + 1 == number && !each.frames.empty();
  });
  if (owner == nullptr || owner->is_whole || owner->rank >= 0) return nullptr;
  const std::size_t at = owner->frames.size();
  const crash_record* ahead = records.find(open_mpi, from, [&](const crash_record& each) {
    return each.frames.size() > at && records.has_seen(path_through(*owner, each.frames[at]));
  });
  log_frame text = ahead != nullptr ? ahead->frames[at] : owner->frames.back();
  const auto has_text = [&](const crash_record& each) {
    return &each != owner && std::any_of(each.frames.begin(), each.frames.end(),
                                         [&](const log_frame& one) { return is_same(one, text); });
  };
  if (records.find(open_mpi, from, has_text) == nullptr) return nullptr;
  records.note_advanced(identity_of(text));
  add_text(*owner, std::move(text), records);
  return owner;
}

/// How well `one` suits as the next frame of a record that awaits one. A text that nobody has
/// printed yet is that of the rank which has got furthest.
int suitability(const crash_record& record, const log_frame& one, const assembler& records) {
  const int by_path = records.has_seen(path_through(record, one)) ? 8
                      : records.has_seen(~path_of(record))        ? 0
                                                                  : 4;
  return by_path + (may_hold(record, one) ? 2 : 0);
}

bool read_text(cursor& in, origin from, crash_record* likely, assembler& records) {
  const bool is_awaited = likely != nullptr && awaits_text(*likely);
  auto one = is_awaited || records.has_advanced() ? take_symbol_line(in) : std::nullopt;
  if (!one) return false;
  if (records.settle_advanced(identity_of(*one))) return true;
  if (!is_awaited) return false;
  crash_record* best = likely;
  int best_score = suitability(*likely, *one, records);
  from.pid = 0;
  for (int wanted = 10; wanted > best_score; wanted -= 2) {
    crash_record* other = records.find(open_mpi, from, [&](const crash_record& each) {
      return each.rank == likely->rank && awaits_text(each) &&
             suitability(each, *one, records) == wanted;
    });
    if (other == nullptr) continue;
    best = other;
    best_score = wanted;
  }
  add_text(*best, std::move(*one), records);
  return true;
}

/// Ranks that were at one frame may have got each other's numbers. So a rank that has ended takes
/// the frames of the one that is furthest on the same way.
void take_furthest_frames(crash_record& ended, assembler& records) {
  const auto is_further = [&](const crash_record& each) {
    return each.rank == ended.rank && !awaits_text(each) && each.next_number > ended.next_number &&
           each.frames.size() >= ended.frames.size() &&
           std::equal(ended.frames.begin(), ended.frames.end(), each.frames.begin(), is_same);
  };
  while (crash_record* other = records.find(open_mpi, origin{}, is_further)) {
    std::swap(ended.frames, other->frames);
    std::swap(ended.next_number, other->next_number);
    std::swap(ended.awaited_frame, other->awaited_frame);
    std::swap(ended.call_path, other->call_path);
    std::swap(ended.is_whole, other->is_whole);
  }
}

bool read_frame(cursor& in, const origin& from, assembler& records) {
  cursor ahead = in.without_tag();
  if (!ahead.take("[")) return false;
  const bool is_padded = ahead.is_after_gap();  // unlike Hydra's tag
  const auto number = ahead.take_number();
  if (!number || *number > 999 || !ahead.take("]")) return false;
  const auto is_due = [&](const crash_record& each) {
    return each.next_number == *number && !awaits_text(each);
  };
  const auto is_due_untagged = [&](const crash_record& each) {
    return each.rank < 0 && (is_due(each) || each.awaited_frame == *number - 1);
  };
  if (!from.has_prefix && !from.has_long_tag && !is_padded &&
      (*number < 10 || records.find(open_mpi, origin{}, is_due_untagged) == nullptr))
    return false;
  in.move_to(ahead);
  crash_record* const prefixed = records.find_by_pid(open_mpi, from);
  crash_record* record = prefixed;
  if (prefixed == nullptr ? !from.has_prefix : !is_due(*prefixed)) {
    origin unnamed = from;
    unnamed.pid = 0;
    // A rank that has not named its signal yet has printed no number.
    record = records.find(open_mpi, unnamed, [&](const crash_record& each) {
      return each.signal != 0 && is_due(each);
    });
    if (record == nullptr) record = records.find(open_mpi, unnamed, is_due);
    if (record == nullptr) record = advance_text(*number, unnamed, records);
    if (record == nullptr)
      record = from.has_prefix || from.rank < 0 ? prefixed : records.find(open_mpi, unnamed);
  }
  if (record == nullptr || *number < record->next_number) {
    if (cursor text = in; !from.has_prefix || !take_symbol_line(text)) return false;
    record =
        &records.open(open_mpi, from, *number <= 1 ? record_kind::crash : record_kind::fragment);
  }
  record->awaited_frame = number;
  records.touch(*record);
  read_text(in, from, record, records);
  return true;
}

/// From 10 on, a frame's number at the start of a line looks like Hydra's tag.
bool is_frame_number(const origin& from, assembler& records) {
  return from.rank >= 10 && !from.has_long_tag &&
         records.find(open_mpi, origin{}, [&](const crash_record& each) {
           return each.rank < 0 && each.awaited_frame == static_cast<std::uint64_t>(from.rank);
         }) != nullptr;
}

bool read(cursor& in, const origin& marks, assembler& records) {
  origin from = marks;
  if (is_frame_number(marks, records)) {
    from.rank = from.joined_rank = -1;
    in = in.without_tag();
  }
  if (in.take("*** Process received signal ***")) {
    records.open(open_mpi, from);
    return true;
  }
  if (in.peek() == '[') return read_frame(in, from, records);
  if (from.has_prefix && (in.peek() == '/' || in.peek() == '.')) {
    origin unnamed = from;  // the prefix is that of another rank's next frame
    unnamed.pid = 0;
    return read_text(in, from, records.find(open_mpi, unnamed, awaits_text), records);
  }
  // People cut the prefixes off.
  if (!from.has_prefix && !in.sees("Signal") && !in.sees("Failing at")) {
    // Without tags, a rank's text may follow any other output.
    const bool may_be_path =
        in.peek() == '/' || in.peek() == '.' || !from.tag.empty() || records.is_adjacent();
    return may_be_path && read_text(in, from, records.find(open_mpi, from, awaits_text), records);
  }
  crash_record* record =
      from.has_prefix ? records.find_by_pid(open_mpi, from) : records.find(open_mpi, from);
  if (!from.has_prefix && (record == nullptr || !record->frames.empty())) return false;
  if (in.take("Signal:")) {
    const int number = in.seek("(", 40) ? take_signal_number(in) : 0;
    if (number == 0 || !in.take(")")) return false;
    records.set_signal(
        record != nullptr && record->signal == 0 ? *record : records.open(open_mpi, from), number);
    return true;
  }
  if (record == nullptr) return false;
  if (in.take("Signal code:")) {
    record->is_from_outside = in.sees("(0)");
    cursor cause = in;  // which may run on into the next line
    take_cause(cause, *record);
    return in.seek(")", 60), true;
  }
  if (in.take("Failing at address:")) {
    // Behind a signal that was sent, those bytes hold the sender's ids.
    const std::uint64_t place = in.take("0x") ? in.take_hex(12).value_or(0) : 0;
    if (record->code != fault_code::unknown) record->fault_address = place;
    return in.take("(nil)"), true;
  }
  if (!in.take("*** End of error message ***")) return false;
  take_furthest_frames(*record, records);
  record->is_whole = !record->frames.empty();
  records.close(*record);
  return true;
}

}  // namespace

reader open_mpi_reader() {
  return {&open_mpi,
          {"*** Process received signal", "Signal: ", "[0] /", "[1] /", "[2] /", "[3] /", "[4] /",
           "[5] /", "[6] /", "[7] /", "[8] /", "[9] /", "[0] .", "[1] ."},
          any_initial,
          read};
}

}  // namespace triage
