// Frames as glibc's `backtrace_symbols` prints them, with nothing before them that says what they
// are: the end of a backtrace whose start is cut off, or one that a program printed itself.
#include "../reader.hpp"

namespace triage {
namespace {

constexpr producer nobody{"unknown"};

bool read(cursor& in, const origin& from, assembler& records) {
  if (records.has_crash()) return false;
  crash_record* record = records.find(nobody, from);
  // The anchor is at a frame's end, so that the first frame is known by its address alone.
  auto one = in.peek() == '[' || in.peek() == '/' || in.peek() == '.' ? take_symbol_line(in)
                                                                      : std::nullopt;
  if (!one || (record == nullptr && one->instruction < 0x400000)) return false;
  if (record == nullptr) record = &records.open(nobody, from, record_kind::harmless);
  if (!one->object.empty()) record->counts_as = record_kind::fragment;
  records.add_frame(*record, std::move(*one));
  return true;
}

}  // namespace

reader bare_frames_reader() {
  return {&nobody, {"[0x7", "[0x5", "[0x4", "[0x2", "[0x1", "[0xf", "[0xa"}, "/.", read};
}

}  // namespace triage
