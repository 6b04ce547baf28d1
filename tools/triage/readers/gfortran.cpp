// Program received signal SIGSEGV: Segmentation fault - invalid memory reference.
// Backtrace for this error:
// #2  0x7f62b5a5a04f in ???
// #3  0x5603d7a1c4e7 in solve_
//         at /src/solve.f90:12
#include "../reader.hpp"

namespace triage {
namespace {

constexpr producer gfortran{"gfortran", starts_in_handler};

/// Only the "at" behind it tells where a name ends that has been broken.
bool take_name_and_source(cursor& in, log_frame& one) {
  cursor ahead = in;
  std::string name;
  for (int words = 0; words < 8 && ahead.peek() != '#' && ahead.peek() != '('; ++words) {
    cursor behind = ahead;
    const auto source = words != 0 && behind.take("at") && behind.is_after_gap()
                            ? take_source(behind)
                            : std::nullopt;
    if (source) {
      one.source = *source;
      one.function = name == "???" ? "" : tidy_symbol(name);
      in = behind;
      return true;
    }
    if (name == "???") break;
    name += tidy_name(ahead.take_word());
    if (name.size() > longest_name || name.find_first_of("(/[:") != std::string::npos) break;
  }
  return false;
}

bool read_frame(cursor& in, const origin& from, assembler& records) {
  const auto number = in.take("#") ? in.take_number() : std::nullopt;
  if (!number) return false;
  crash_record* record = records.find_for_frame(gfortran, from, *number);
  if (record == nullptr && records.has_crash() && *number != 0) return false;
  log_frame one;
  if (const auto instruction = take_address(in, "in")) {
    one.instruction = *instruction;
    if (!take_name_and_source(in, one) && !in.take("???")) {
      if (record == nullptr) return false;
      one.function = tidy_symbol(in.take_word());
      if (in.peek() == '(' || in.peek() == '/' || one.function.find('(') != std::string::npos)
        return false;  // another tool's
    }
  } else if (record != nullptr &&
             in.take("0x")) {  // before gcc 6 there may be no more than the address
    one.instruction = in.take_number(16, true).value_or(0);
    if (in.peek() == '(') return false;
  } else {
    return false;
  }
  if (record == nullptr)
    record =
        &records.open(gfortran, from, *number == 0 ? record_kind::crash : record_kind::fragment);
  if (one.instruction == ~std::uint64_t{0}) record->is_whole = true;
  records.add_frame(*record, std::move(one), *number);
  return true;
}

bool read(cursor& in, const origin& from, assembler& records) {
  if (in.peek() == '#') return read_frame(in, from, records);
  if (in.take("at")) {  // other ranks' lines have come between it and its frame
    crash_record* record = records.find(gfortran, from, [](const crash_record& each) {
      return !each.frames.empty() && each.frames.back().source.empty();
    });
    const auto source =
        record != nullptr && from.rank >= 0 && in.is_after_gap() ? take_source(in) : std::nullopt;
    if (source) record->frames.back().source = *source;
    return source.has_value();
  }
  if (in.take("Error termination. Backtrace:")) {
    crash_record& record = records.open(gfortran, from);
    record.message = message_kind::other;
    record.words = "Error termination";
    return true;
  }
  if (in.take("Program aborted. Backtrace:")) {
    records.open(gfortran, from).signal = SIGABRT;
    return true;
  }
  if (in.take("Backtrace for this error:")) {
    crash_record* record = records.find_for_frame(gfortran, from, 0);
    records.touch(record == nullptr ? records.open(gfortran, from) : *record);
    return true;
  }
  const int signal = in.take("Program received signal") ? take_signal_name(in) : 0;
  if (signal == 0 || !in.seek(":", signal == SIGTERM ? 8 : 1)) return false;
  in.seek(".", 70);
  records.set_signal(records.open(gfortran, from), signal);
  return true;
}

}  // namespace

reader gfortran_reader() {
  return {&gfortran,
          {"#", "Program received signal", "Backtrace for this error:",
           "Error termination. Backtrace:", "Program aborted. Backtrace:"},
          "a",
          read};
}

}  // namespace triage
