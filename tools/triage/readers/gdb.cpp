// Thread 1 "app" received signal SIGSEGV, Segmentation fault.
// #0  solve (n=3) at solve.c:12
// #1  0x00007ffff7d9a41b in ?? () from /usr/lib64/libopen-pal.so.80
//
// Of `thread apply all bt` only the thread that had the signal is kept.
#include "../reader.hpp"

namespace triage {
namespace {

constexpr producer gdb{"gdb", marks_handlers | looks_afterwards};
constexpr std::uint64_t deepest_sane_stack = 2000;  // gdb does not say that a stack has overflowed

/// It ends with the word that holds ".so".
std::string take_library(cursor& in) {
  cursor ahead = in;
  std::string path;
  for (int words = 0; words < 8 && path.size() < longest_name && ahead.peek() != '#'; ++words) {
    path += ahead.take_word();
    if (path.find(".so", path.rfind('/') + 1) == std::string::npos) continue;
    in = ahead;
    return tidy_path(path);
  }
  return tidy_path(in.take_word());
}

/// `is_placed` says whether the frame has the "at" or "from" that no other tool prints.
std::optional<log_frame> take_frame_text(cursor& in, bool& is_placed) {
  log_frame one;
  if (in.take("<signal handler called")) {
    one.function = "__restore_rt";
    is_placed = true;
    return one;
  }
  one.instruction = take_address(in, "in").value_or(0);
  const auto function = take_function(in);
  if (!function || !skip_parentheses(in)) return std::nullopt;
  one.function = *function;
  // Without debugging information the parameters' types come first, and then "()".
  while (in.take("const") || in.take("[clone .cold]") || in.take("::operator") ||
         skip_parentheses(in)) {
  }
  cursor ahead = in;
  if (const auto source = ahead.take("at") ? take_source(ahead) : std::nullopt) {
    one.source = *source;
    in = ahead;
  } else if (in.take("from")) {
    one.object = take_library(in);
  }
  is_placed = !one.source.empty() || !one.object.empty() || one.function.empty();
  return one;
}

bool read_frame(cursor& in, const origin& from, assembler& records) {
  const auto number = in.take("#") ? in.take_number() : std::nullopt;
  bool is_placed = false;
  auto one = number ? take_frame_text(in, is_placed) : std::nullopt;
  if (!one) return false;
  crash_record* record = records.find(gdb, from);
  if (record != nullptr && record->is_muted) {
    records.touch(*record);
    return true;
  }
  // The innermost frame is also printed when the program stops.
  if (record != nullptr && *number == 0 && record->frames.size() == 1 && record->next_number == 1) {
    record->frames.clear();
    record->next_number = 0;
    record->is_whole = false;
  }
  if (record != nullptr && *number < record->next_number && *number != 0)
    return true;  // `up` or `frame`
  if (record == nullptr || *number < record->next_number) {
    if (!is_placed && record == nullptr) return false;
    const bool is_harmless = record != nullptr && record->counts_as == record_kind::harmless;
    if (record != nullptr) records.close(*record);
    record =
        &records.open(gdb, from,
                      is_harmless                                       ? record_kind::harmless
                      : *number == 0 || one->function == "__restore_rt" ? record_kind::crash
                                                                        : record_kind::fragment);
  }
  if (record->frames.empty() && one->function == "__restore_rt")
    record->next_number = *number;  // the rest was the handler's
  if (*number >= deepest_sane_stack && record->signal == SIGSEGV) record->is_stack_overflow = true;
  records.add_frame(*record, std::move(*one), *number);
  return true;
}

crash_record& start_over(const origin& from, assembler& records, record_kind counts_as) {
  if (crash_record* earlier = from.rank < 0 ? records.find(gdb, from) : nullptr)
    records.close(*earlier);
  return records.open(gdb, from, counts_as);
}

bool read_stop(cursor& in, const origin& from, assembler& records, std::uint64_t thread) {
  int signal = take_signal_name(in);
  if (signal == 0) signal = take_signal_number(in);
  if (signal == 0 || !in.seek(",", signal == SIGTERM ? 8 : 1) || !in.seek(".", 40)) return false;
  if (in.take("The program no longer exists.")) {  // the end of a crash that was reported above
    if (records.find(gdb, from) != nullptr) return true;
  }
  crash_record& record = start_over(from, records, record_kind::crash);
  record.stopped_thread = static_cast<long>(thread);
  records.set_signal(record, signal);
  if (in.take("[Switching to") && in.seek("(LWP", 40)) {
    record.stopped_thread = -static_cast<long>(in.take_number().value_or(0));
    in.take(")]");
  }
  cursor ahead = in;
  bool is_placed = false;
  if (auto one = take_frame_text(ahead, is_placed); one && (is_placed || one->instruction != 0)) {
    records.add_frame(record, std::move(*one), 0);
    record.is_whole = false;
    in = ahead;
  }
  return true;
}

bool read_thread(cursor& in, const origin& from, assembler& records) {
  const auto number = in.take_number();
  if (!number || *number > 1000000) return false;
  if (in.take("\""))
    return in.seek("\" received signal", 20) && read_stop(in, from, records, *number);
  if (in.take("received signal")) return read_stop(in, from, records, *number);
  if (!in.sees("(Thread 0x") && !in.sees("(LWP") && !in.sees("(process")) return false;
  const auto id = static_cast<long>(in.seek("(LWP", 30) ? in.take_number().value_or(0) : 0);
  crash_record* record = records.find(gdb, from);
  if (record == nullptr) record = &records.open(gdb, from);
  const bool had_signal = record->stopped_thread < 0
                              ? id == -record->stopped_thread
                              : static_cast<long>(*number) == std::max(record->stopped_thread, 1L);
  record->is_muted = !had_signal || record->frames.size() > 1;
  records.touch(*record);
  return true;
}

bool read(cursor& in, const origin& from, assembler& records) {
  if (in.peek() == '#') return read_frame(in, from, records);
  if (in.take("Program received signal") || in.take("Program terminated with signal"))
    return read_stop(in, from, records, 1);
  if (in.take("Thread")) return read_thread(in, from, records);
  if (in.take("Breakpoint")) {
    if (!in.take_number() || !in.take(",")) return false;
    start_over(from, records, record_kind::harmless);
    return true;
  }
  crash_record* record = in.take("(gdb)") ? records.find(gdb, from) : nullptr;
  if (record != nullptr) record->is_muted = false;
  return record != nullptr;
}

}  // namespace

reader gdb_reader() {
  return {&gdb,
          {"#", "Program received signal", "Program terminated with signal", "Thread %\"",
           "Thread %(", "Thread % received", "Breakpoint"},
          "(",
          read};
}

}  // namespace triage
