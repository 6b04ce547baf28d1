// ==4121==ERROR: AddressSanitizer: heap-buffer-overflow on address ...
// SUMMARY: AddressSanitizer: heap-buffer-overflow ...
//
// ==4121== Invalid write of size 8
// ==4121==    at 0x1091B4: solve (solve.c:12)
// ==4121==  Address 0x4a5b0a4 is 0 bytes after a block of size 100 alloc'd
#include "../reader.hpp"

namespace triage {
namespace {

constexpr producer sanitizer{"sanitizer", sees_overflow | has_plain_frames};
constexpr producer valgrind{"Valgrind", marks_pids | sees_overflow};

const auto heap_bugs = with_layers({}, &crash_signs::reports, message_kind::diagnostic);

bool take_kind(cursor& in, crash_record& record, assembler& records) {
  if (const abort_message* bug = take_message(in, heap_bugs))
    return set_message(record, *bug), true;
  record.is_stack_overflow = in.take("stack-overflow");
  const char* name =
      record.is_stack_overflow ? "SEGV" : in.take_any({"SEGV", "BUS", "ILL", "FPE", "ABRT"});
  for (const fatal_signal& each : fatal_signals) {
    if (name != nullptr && same(name, each.name + 3))
      return records.set_signal(record, each.number), take_cause(in, record), true;
  }
  const char* bug = in.take_any(
      {"stack-buffer-overflow", "stack-buffer-underflow", "stack-use-after-return",
       "stack-use-after-scope", "dynamic-stack-buffer-overflow", "global-buffer-overflow",
       "container-overflow", "use-after-poison", "negative-size-param", "memcpy-param-overlap",
       "requested allocation size", "out of memory", "allocator is out of memory", "odr-violation",
       "unknown-crash"});
  record.message = message_kind::other;
  record.words = bug == nullptr ? "AddressSanitizer:" : std::string{"AddressSanitizer: "} + bug;
  return true;
}

/// "on address 0x6020 at pc 0x55d3 bp 0x7ffd sp 0x7ffd" is no frame, though it has addresses.
void skip_registers(cursor& in) {
  cursor ahead = in;
  if (!ahead.seek("pc 0x", 60) || !ahead.seek("sp 0x", 50)) return;
  ahead.take_hex(12);
  in = ahead;
}

bool read_error(cursor& in, const origin& from, assembler& records) {
  if (!in.seek("Sanitizer:", 20)) return false;
  crash_record& record = records.open(sanitizer, from);
  record.is_numbered = true;
  take_kind(in, record, records);
  skip_registers(in);
  return true;
}

bool read_summary(cursor& in, const origin& from, assembler& records) {
  if (is_digit(in.peek())) return false;  // leaks
  crash_record* record = records.find(sanitizer, from);
  if (record == nullptr) {
    record = records.find(anyone, from, [](const crash_record& each) {
      return each.by == &anyone && each.counts_as == record_kind::fragment;
    });
    if (record == nullptr) record = &records.open(sanitizer, from, record_kind::fragment);
    record->lacks_start = take_kind(in, *record, records);
  }
  record->is_whole = !record->frames.empty();
  return records.close(*record), true;
}

/// A bad access is the heap's matter only if a block is near.
bool read_address(cursor& in, crash_record& record, assembler& records) {
  if (!in.take("0x") || !in.seek("is", 20)) return false;
  if (record.message == message_kind::none) {
    const bool has_block = in.seek("bytes", 16) && in.seek("block of size", 30);
    record.counts_as = has_block ? record_kind::crash : record_kind::harmless;
    record.message = message_kind::diagnostic;
  }
  record.is_whole = !record.frames.empty();
  return records.close(record), true;
}

bool read(cursor& in, const origin& from, assembler& records) {
  if (in.take("ERROR:")) return read_error(in, from, records);
  if (in.take("SUMMARY: AddressSanitizer:")) return read_summary(in, from, records);
  if (in.take("valgrind: the 'impossible' happened:")) {
    if (in.take("Killed by fatal signal")) records.open(valgrind, from).signal = SIGSEGV;
    return true;
  }
  if (from.pid != 0 && in.take("Process terminating with default action of signal")) {
    const int signal = take_signal_number(in);
    if (signal != 0) records.set_signal(records.open(valgrind, from), signal);
    return signal != 0;
  }
  if (const abort_message* bug = take_message(in, heap_bugs)) {
    // A bad access counts once it has an address, even in a paste that starts behind its mark.
    const bool is_access = in.take("of size");
    if (!is_access && (from.pid == 0 || bug->words.back() != ')')) return false;
    crash_record& record =
        records.open(valgrind, from, from.pid == 0 ? record_kind::harmless : record_kind::crash);
    set_message(record, *bug);
    if (is_access) record.message = message_kind::none;
    return true;
  }
  if (from.pid == 0) return false;
  crash_record* record = records.find_by_pid(valgrind, from);
  origin unmarked = from;
  unmarked.pid = 0;
  if (record == nullptr)
    record =
        records.find(valgrind, unmarked, [](const crash_record& each) { return each.pid == 0; });
  if (record == nullptr) return false;
  if (in.take("Stack overflow in thread")) return record->is_stack_overflow = true;
  if (record->signal == 0 && in.take("Address")) return read_address(in, *record, records);
  const bool is_first = in.take("at");
  frame_text one = (is_first || in.take("by")) && in.sees("0x") ? take_frame(in) : frame_text{};
  if (!one.has_name && in.take(": (below main)")) one.function = "__libc_start_main";
  if (!one.has_name && one.function.empty()) return false;
  if (is_first && !record->frames.empty()) {
    records.close(*record);  // another error's stack
  } else {
    // It shows 12 frames unless it is asked for more.
    records.add_frame(*record, std::move(one));
    record->is_whole = record->is_whole || record->frames.size() == 12;
  }
  return true;
}

}  // namespace

reader checkers_reader() {
  return {
      &valgrind,
      {"ERROR: AddressSanitizer:", "ERROR: ThreadSanitizer:", "ERROR: UndefinedBehaviorSanitizer:",
       "SUMMARY: AddressSanitizer:", "Process terminating with", "valgrind: the 'impossible'",
       "Invalid free()", "Mismatched free()", "Invalid write of size", "Invalid read of size"},
      "AabS",
      read};
}

}  // namespace triage
