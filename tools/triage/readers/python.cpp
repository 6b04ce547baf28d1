// Fatal Python error: Segmentation fault
// Current thread 0x00007f82a9c5b000 (most recent call first):
//   File "/jobs/score.py", line 6 in <module>
// Current thread's C stack trace (most recent call first):           from 3.14 on
//   Binary file "/usr/lib/libc.so.6", at free+0x12 [0x77b73226bef0]
#include "../reader.hpp"

namespace triage {
namespace {

constexpr producer python{"Python", starts_in_handler | passes_signal_on};
constexpr producer tvm{"TVM", starts_in_handler};

bool read_script_frame(cursor& in, crash_record& record) {
  const auto file = in.take_until("\"");
  const auto line = file && in.take("\", line") ? in.take_number() : std::nullopt;
  if (!line) return false;
  // The frames of `import` itself would tell nobody anything.
  if (record.is_muted || !record.script_place.empty() || tidy_name(*file).rfind("<frozen", 0) == 0)
    return true;
  record.script_place = tidy_path(*file) + ((*file)[0] == '<' ? ">:" : ":") + std::to_string(*line);
  return true;
}

/// TVM prints native frames in the form of Python's, with no line where it knows none.
bool read_native_frame(cursor& in, const origin& from, assembler& records) {
  crash_record* record = records.find(tvm, from);
  if (record == nullptr || !in.take("File \"")) return false;
  const auto file = in.take_until("\"");
  const auto line = file && in.take("\", line") ? in.take_number() : std::nullopt;
  if (!line || !in.take(", in")) return false;
  log_frame one;
  if (in.take("0x")) {
    one.instruction = in.take_hex(0).value_or(0);
  } else {
    one.function = take_function_name(in);
    // Only the next frame shows that a word behind a gap is more of the name.
    cursor ahead = in;
    if (const std::string rest = in.sees("File \"") ? "" : take_function_name(ahead);
        ahead.sees("File \"")) {
      one.function += rest;
      if (!rest.empty()) in = ahead;
    }
  }
  if (*line != 0) one.source = tidy_path(*file) + ":" + std::to_string(*line);
  records.add_frame(*record, std::move(one));
  return true;
}

bool read_tvm(cursor& in, const origin& from, assembler& records) {
  if (!in.take("Segfault encountered")) return read_native_frame(in, from, records);
  records.set_signal(records.open(tvm, from), SIGSEGV);
  return true;
}

bool read(cursor& in, const origin& from, assembler& records) {
  if (in.take("Fatal Python error:")) {
    const int signal = take_signal_name(in);
    if (signal == 0) return false;  // any other ends in `abort`, and so comes here again
    records.set_signal(records.open(python, from), signal);
    return true;
  }
  crash_record* record = records.find(python, from);
  if (record == nullptr) return false;
  if (in.take("File \"")) {
    if (!read_script_frame(in, *record)) return false;
    in.take("in");
    if (!in.take("<module") && (in.peek() == '<' || is_alphabetic(in.peek()) || in.peek() == '_'))
      in.take_word();
  } else if (in.take("Binary file")) {
    frame_text one = take_frame(in);
    if (!one.has_address) return false;
    records.add_frame(*record, std::move(one));
  } else if (const bool is_other = in.take("Thread 0x");
             is_other || in.take("Current thread") || in.take("Stack")) {
    if (!in.seek("(most recent call first):", 60)) return false;
    record->is_muted = is_other;
  } else if (in.take("Extension modules:")) {
    in.seek("(total:", 8000);
    records.close(*record);
    return true;
  } else {
    return false;
  }
  records.touch(*record);
  return true;
}

}  // namespace

reader tvm_reader() { return {&tvm, {"Segfault encountered"}, "F", read_tvm}; }

reader python_reader() { return {&python, {"Fatal Python error:"}, "BCEFST", read}; }

}  // namespace triage
