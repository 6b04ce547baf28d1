// What an allocator or the C++ runtime says before `abort`, and the backtrace that glibc added
// before 2.26:
//
// *** Error in `./app': free(): invalid pointer: 0x0000000002e4c0a0 ***
// ======= Backtrace: =========
// /lib64/libc.so.6(+0x81329)[0x7f1d6c481329]
// ======= Memory map: ========
#include "../reader.hpp"

namespace triage {
namespace {

bool read_message(cursor& in, const origin& from, assembler& records) {
  const abort_message* said = take_message(in, abort_messages());
  // One in quotation marks is only talked of.
  const char next = in.peek();
  if (said == nullptr || ((next == '"' || next == '`' || next == '\'') && !in.is_after_gap()))
    return false;
  crash_record& record = records.open(before_abort, from);
  record.signal = SIGABRT;
  set_message(record, *said);
  return true;
}

bool read(cursor& in, const origin& from, assembler& records) {
  if (in.take("======= Backtrace: =========")) {
    crash_record* record = records.find(
        before_abort, from, [](const crash_record& each) { return !each.frames_follow; });
    if (record == nullptr) record = &records.open(before_abort, from);
    record->signal = SIGABRT;
    record->frames_follow = true;
    records.touch(*record);
    return true;
  }
  if (read_message(in, from, records)) return true;
  const bool is_end = in.take("======= Memory map: ========");
  if (!is_end && in.peek() != '/' && in.peek() != '.' && !records.is_adjacent()) return false;
  crash_record* record =
      records.find(before_abort, from, [](const crash_record& each) { return each.frames_follow; });
  if (record == nullptr) return false;
  if (is_end) {
    record->is_whole = !record->frames.empty();
    records.close(*record);
    return true;
  }
  auto one = take_symbol_line(in);
  if (one) records.add_frame(*record, std::move(*one));
  return one.has_value();
}

}  // namespace

reader glibc_reader() {
  reader made{&before_abort, {"======= Backtrace:"}, any_initial, read};
  for (const abort_message& each : abort_messages()) made.anchors.push_back(each.words);
  return made;
}

}  // namespace triage
