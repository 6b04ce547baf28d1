// [node7:4121] *** Process received signal ***
// [node7:4121] Signal: Segmentation fault (11)
// [node7:4121] [ 1] ./app(solve+0x1a)[0x55d3a0c011b4]
// [node7:4121] *** End of error message ***
//
// A frame's prefix, number and text are three writes, between which other ranks get theirs in.
#include "../reader.hpp"

namespace triage {
namespace {

constexpr producer open_mpi{"Open MPI", starts_in_handler | marks_pids};

bool awaits_text(const crash_record& record) { return record.awaited_frame.has_value(); }

/// The record whose prefix comes next, if that awaits text. It cannot go on before that has come.
crash_record* next_to_speak(cursor in, assembler& records) {
  const char* start = in.position();
  if (!in.take("[") || !in.take_until("[]", 4) || !in.take("]")) return nullptr;
  crash_record* next = records.find_by_pid(
      open_mpi, origin_after({start, static_cast<std::size_t>(in.position() - start)}));
  return next != nullptr && awaits_text(*next) ? next : nullptr;
}

/// Each process has its libraries at addresses of its own.
bool may_hold(const crash_record& record, const log_frame& one) {
  return awaits_text(record) &&
         std::none_of(record.frames.begin(), record.frames.end(), [&](const log_frame& other) {
           return other.in_object != 0 && one.in_object != 0 && other.object == one.object &&
                  other.instruction - other.in_object != one.instruction - one.in_object;
         });
}

bool read_text(cursor& in, origin from, crash_record* likely, assembler& records) {
  auto one = likely != nullptr && awaits_text(*likely) ? take_symbol_line(in) : std::nullopt;
  if (!one) return false;
  crash_record* next = next_to_speak(in, records);
  const auto fits = [&](const crash_record& each) { return may_hold(each, *one); };
  if (next != nullptr && next->rank == likely->rank && fits(*next)) likely = next;
  from.pid = 0;
  crash_record* other = fits(*likely) ? nullptr : records.find(open_mpi, from, fits);
  crash_record& record = other != nullptr ? *other : *likely;
  const auto number = *std::exchange(record.awaited_frame, std::nullopt);
  records.add_frame(record, std::move(*one), number);
  return true;
}

bool read_frame(cursor& in, const origin& from, assembler& records) {
  cursor ahead = in.without_tag();
  if (!ahead.take("[")) return false;
  const bool is_padded = ahead.is_after_gap();  // unlike Hydra's tag
  const auto number =
      from.has_prefix || from.has_long_tag || is_padded ? ahead.take_number() : std::nullopt;
  if (!number || *number > 999 || !ahead.take("]")) return false;
  in.move_to(ahead);
  const auto is_due = [&](const crash_record& each) {
    return each.next_number == *number && !awaits_text(each);
  };
  crash_record* const prefixed = records.find_by_pid(open_mpi, from);
  crash_record* record = prefixed;
  if (prefixed == nullptr ? !from.has_prefix : !is_due(*prefixed)) {
    origin unnamed = from;
    unnamed.pid = 0;
    record = records.find(open_mpi, unnamed, is_due);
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

bool read(cursor& in, const origin& from, assembler& records) {
  if (in.take("*** Process received signal ***")) {
    records.open(open_mpi, from);
    return true;
  }
  if (in.peek() == '[') return read_frame(in, from, records);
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
    take_cause(in, *record);
    return in.seek(")", 60), true;
  }
  if (in.take("Failing at address:")) {
    // Behind a signal that was sent, those bytes hold the sender's ids.
    const std::uint64_t place = in.take("0x") ? in.take_hex(12).value_or(0) : 0;
    if (record->code != fault_code::unknown) record->fault_address = place;
    return in.take("(nil)"), true;
  }
  if (!in.take("*** End of error message ***")) return false;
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
