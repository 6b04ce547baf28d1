// [node7:4121:0:4121] Caught signal 11 (Segmentation fault: address not mapped to object at ...)
// ==== backtrace (tid:   4121) ====                       before 1.7: ==== backtrace ====
//  4  ./app(solve+0x1a) [0x55d3a0c011b4]
//  4 0x00000000000011b4 solve()  /src/solve.c:12          if built with libbfd
// =================================
#include "../reader.hpp"

namespace triage {
namespace {

constexpr producer ucx{"UCX", starts_in_handler | passes_signal_on};

std::optional<log_frame> take_frame_text(cursor& in) {
  if (!in.take("0x")) return take_symbol_line(in);
  if (!in.take_number(16))
    return std::nullopt;  // it has 16 digits, and is within an unnamed object
  log_frame one;
  const auto function = take_function(in);
  if (!function || !skip_parentheses(in)) return std::nullopt;
  in.take("const");
  in.take("()");
  one.function = *function;
  one.source = take_source(in).value_or("");
  return one;
}

bool read_frame(cursor& in, const origin& from, assembler& records) {
  // A program's name may start with a digit, and a number may be broken in two.
  for (const bool one_word : {true, false}) {
    cursor ahead = in;
    const auto number = ahead.take_number(10, one_word);
    crash_record* record =
        number && ahead.is_after_gap() ? records.find_for_frame(ucx, from, *number) : nullptr;
    if (record == nullptr ||
        (one_word && record->next_number != *number && is_digit(ahead.peek()) && !ahead.sees("0x")))
      continue;
    auto one = take_frame_text(ahead);
    if (!one) continue;
    records.add_frame(*record, std::move(*one), *number);
    in = ahead;
    return true;
  }
  return false;
}

bool read(cursor& in, const origin& from, assembler& records) {
  if (is_digit(in.peek())) return read_frame(in, from, records);
  if (in.take("Caught signal")) {
    const int number = take_signal_number(in);
    const bool is_from_outside = cursor{in}.seek(": kill(2)", 30);
    if (number == 0 || !skip_parentheses(in)) return false;
    crash_record& record = records.open(ucx, from);
    record.is_from_outside = is_from_outside;
    records.set_signal(record, number);
    return true;
  }
  if (in.take("==== backtrace")) {
    const std::uint64_t thread = in.take("(tid:") ? in.take_number().value_or(0) : 0;
    if (!in.seek("====", 2)) return false;
    // After a failed assertion no signal is named.
    crash_record* record = records.find_for_frame(ucx, from, 0);
    if (record == nullptr) record = &records.open(ucx, from);
    if (record->pid == 0) record->pid = static_cast<long>(thread);
    records.touch(*record);
    return true;
  }
  if (!in.take("===================")) return false;
  in.take("==============");
  crash_record* record =
      records.find(ucx, from, [](const crash_record& each) { return !each.frames.empty(); });
  if (record == nullptr) return false;
  record->is_whole = !record->frames.empty();
  records.close(*record);
  return true;
}

}  // namespace

reader ucx_reader() { return {&ucx, {"Caught signal", "==== backtrace"}, "0123456789=", read}; }

}  // namespace triage
