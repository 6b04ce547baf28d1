// forrtl: severe (174): SIGSEGV, segmentation fault occurred
// Image              PC                Routine            Line        Source
// app.x              000000000045C912  grid_mp_allocate_          57  grid.f90
//
// The columns cut names short.
#include "../reader.hpp"

namespace triage {
namespace {

constexpr producer intel_fortran{"Intel Fortran", starts_in_handler};
constexpr std::size_t widest_column = 20;

/// By the runtime's error number; 0 for an error that no signal caused.
int signal_of(std::uint64_t error) {
  if (error == 174) return SIGSEGV;
  if (error == 76) return SIGABRT;
  if (error == 168) return SIGILL;
  if (error == 180) return SIGBUS;
  if (error == 65 || (error >= 70 && error <= 75)) return SIGFPE;
  return error == 69 || error == 78 || error == 79 ? SIGTERM : 0;
}

std::optional<std::uint64_t> take_counter(cursor& in) {
  cursor ahead = in;
  for (int digits = 0; digits < 16; ++digits, ahead.step()) {
    const char letter = ahead.peek();
    if (!is_digit(letter) && (letter < 'A' || letter > 'F' || digits == 0)) return std::nullopt;
  }
  return ahead.is_after_gap() ? in.take_number(16) : std::nullopt;
}

std::string take_file(cursor& in) {
  if (in.take("Unknown")) return "";
  std::string file = in.take_word();
  if (file.find('.') == std::string::npos || file.back() == '.') file += in.take_word();
  if (!file.empty() && (file.back() | 0x20) == 'f' && in.take("90")) file += "90";
  if (file.size() > 2 && file.back() == '9' && in.take("0")) file += "0";
  return tidy_name(file);
}

bool is_of_tag(char letter) { return letter == ':' || letter == '[' || letter == ']'; }

std::optional<log_frame> take_row(cursor& in, bool may_be_broken) {
  log_frame one;
  for (std::optional<std::uint64_t> counter; !counter; one.instruction = counter.value_or(0)) {
    if (in.peek() == 0 || (!one.object.empty() && !may_be_broken)) return std::nullopt;
    one.object += in.take_word();
    if (one.object.size() > widest_column ||
        std::any_of(one.object.begin(), one.object.end(), is_of_tag))
      return std::nullopt;
    counter = take_counter(in);
  }
  if (!in.take("Unknown")) {
    do {
      one.function += in.take_word();
    } while (one.function.size() <= widest_column && in.peek() != 0 && !is_digit(in.peek()) &&
             !in.sees("Unknown"));
  }
  const auto line = in.take("Unknown") ? std::optional<std::uint64_t>{0} : in.take_number();
  if (!line) return std::nullopt;
  if (const std::string file = take_file(in); !file.empty())
    one.source = file + ":" + std::to_string(*line);
  one.object = tidy_name(one.object);
  one.function = tidy_name(one.function);
  return one;
}

bool read(cursor& in, const origin& from, assembler& records) {
  if (in.take("forrtl:")) {
    const bool is_fatal = in.take("severe") || in.take("error");
    const auto error = in.seek("(", 10) ? in.take_number() : std::nullopt;
    if (!error || !in.take("):")) return false;
    crash_record& record =
        records.open(intel_fortran, from, is_fatal ? record_kind::crash : record_kind::harmless);
    if (const int signal = signal_of(*error)) {
      records.set_signal(record, signal);
      take_signal_name(in);
    } else {
      record.message = message_kind::other;
      record.words = "forrtl: severe (" + std::to_string(*error) + ")";
    }
    return true;
  }
  if (in.take("Image PC Routine Line Source")) {
    crash_record* record = records.find_for_frame(intel_fortran, from, 0);
    records.touch(record == nullptr ? records.open(intel_fortran, from) : *record);
    return true;
  }
  auto one = take_row(in, records.is_adjacent());
  crash_record* record = one ? records.find(intel_fortran, from) : nullptr;
  if (record == nullptr) return false;
  records.add_frame(*record, std::move(*one));
  if (record->is_whole) records.close(*record);  // it has no end mark to wait for
  return true;
}

}  // namespace

reader intel_fortran_reader() {
  return {&intel_fortran, {"forrtl:", "Image PC Routine"}, any_initial, read};
}

}  // namespace triage
