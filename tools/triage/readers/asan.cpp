// ==4121==ERROR: AddressSanitizer: heap-buffer-overflow on address ...
//     #0 0x55d3a0c011b4 in solve /src/solve.c:12:5
//     #1 0x7f4c9d05b3a6  (/usr/lib64/libzmq.so.5+0x5b3a6) (BuildId: ...)
// SUMMARY: AddressSanitizer: heap-buffer-overflow ...
// Only the first stack is the fault's. The other sanitizers tell of a fatal signal in the same way.

#include "../reader.hpp"

namespace triage {
namespace {

constexpr producer asan{"sanitizer", sees_overflow};

bool take_kind(cursor& in, crash_record& record, assembler& records) {
  if (const abort_message* bug = take_checkers_report(in)) return set_message(record, *bug), true;
  record.is_stack_overflow = in.take("stack-overflow");
  const int signal = record.is_stack_overflow || in.take("SEGV") ? SIGSEGV
                     : in.take("BUS")                            ? SIGBUS
                     : in.take("ILL")                            ? SIGILL
                     : in.take("FPE")                            ? SIGFPE
                     : in.take("ABRT")                           ? SIGABRT
                                                                 : 0;
  if (signal != 0) return records.set_signal(record, signal), true;
  record.message = message_kind::other;
  record.words = "AddressSanitizer:";
  for (const string_view words :
       {"stack-buffer-overflow", "stack-buffer-underflow", "stack-use-after-return",
        "stack-use-after-scope", "dynamic-stack-buffer-overflow", "global-buffer-overflow",
        "container-overflow", "use-after-poison", "negative-size-param", "memcpy-param-overlap",
        "requested allocation size", "out of memory", "allocator is out of memory", "odr-violation",
        "unknown-crash"}) {
    if (in.take(words)) record.words.append(" ").append(words);
  }
  return true;
}

/// "(/usr/lib64/libzmq.so.5+0x5b3a6)"
bool take_module(cursor& in, log_frame& one) {
  cursor ahead = in;
  if (ahead.take("(<unknown module)")) return in = ahead, true;
  if (!ahead.take("(")) return false;
  std::string path;
  for (int pluses = 0; pluses < 4; ++pluses) {  // libstdc++ has two
    path += ahead.take_until("+()").value_or("");
    if (!ahead.take("+")) return false;
    if (const auto offset = take_address(ahead, ")")) {
      one.object = tidy_path(path);
      one.in_object = *offset;
      return in = ahead, true;
    }
    path += '+';
  }
  return false;
}

std::optional<log_frame> take_frame_text(cursor& in) {
  log_frame one;
  if (!in.take("0x")) {  // ThreadSanitizer gives the function, its source and its module
    const auto function = take_function(in);
    if (!function) return std::nullopt;
    one.function = function->substr(0, function->find('<'));
    while (!take_module(in, one)) {
      if (const auto source = take_source(in)) {
        one.source = *source;
      } else if (!in.take("const") && !in.take("<null") && !skip_parentheses(in)) {
        return std::nullopt;
      }
    }
    return one;
  }
  one.instruction = in.take_number(16).value_or(0);
  if (in.take("in")) {
    const auto function = take_function(in);
    if (!function) return std::nullopt;
    one.function = *function;
  }
  while (!take_module(in, one)) {
    if (in.take("const") || in.take("::operator") || skip_parentheses(in)) continue;
    if (in.sees("from /") || (in.take("at") && in.is_after_gap())) return std::nullopt;  // gdb's
    one.source = take_source(in).value_or("");
    break;
  }
  if (in.sees("(BuildId:")) skip_parentheses(in);
  return one;
}

bool read(cursor& in, const origin& from, assembler& records) {
  if (in.take("ERROR: AddressSanitizer:") || in.take("ERROR: ThreadSanitizer:") ||
      in.take("ERROR: UndefinedBehaviorSanitizer:"))
    return take_kind(in, records.open(asan, from), records);
  if (in.take("SUMMARY: AddressSanitizer:")) {
    crash_record* record = records.find(asan, from);
    if (record == nullptr && is_digit(in.peek())) return false;  // leaks
    if (record == nullptr) {
      record = &records.open(asan, from, record_kind::fragment);
      take_kind(in, *record, records);
    }
    record->is_whole = !record->frames.empty();
    records.close(*record);
    return true;
  }
  const auto number = records.has_open(asan) && in.take("#") ? in.take_number() : std::nullopt;
  auto one = number ? take_frame_text(in) : std::nullopt;
  if (!one) return false;
  if (crash_record* record = records.find_for_frame(asan, from, *number)) {
    records.add_frame(*record, std::move(*one), *number);
    return true;
  }
  crash_record* earlier = records.find(asan, from);
  if (earlier != nullptr && *number == 0) earlier->is_whole = true;
  return earlier != nullptr;
}

}  // namespace

reader asan_reader() {
  return {&asan,
          {"#", "ERROR: AddressSanitizer:", "ERROR: ThreadSanitizer:",
           "ERROR: UndefinedBehaviorSanitizer:", "SUMMARY: AddressSanitizer:"},
          "",
          read};
}

}  // namespace triage
