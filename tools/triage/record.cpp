#include "record.hpp"

#include <hookcheck/detail/verdict/judge.hpp>
#include <utility>

#include "reader.hpp"

namespace triage {

namespace {

void add_gaps(const crash_record& record, crash_evidence& crash, arena& memory) {
  const auto lacks = [&](const char* pattern, pieces values = {}) {
    crash.missing.push(memory, format(memory, pattern, values));
  };
  if (record.message == message_kind::hook_warning ||
      (record.frames.empty() && !record.damage.empty()))
    return;
  if (record.signal == 0 && record.message == message_kind::none)
    lacks("the line that names the signal, so this may be no crash");
  if (crash.lacks_innermost) {
    lacks("the start of the backtrace, where the fault is: the log is cut off");
  } else if (record.lost_frames != 0) {
    lacks("{} within the backtrace", {counted(memory, record.lost_frames, "frame")});
  }
  if (record.frames.empty()) {
    lacks(!record.script_place.empty()
              ? "the native frames, without which hooks and heap cannot be ruled out"
          : record.counts_as == record_kind::exit_notice
              ? "a backtrace: only the signal is in the log"
          : record.message == message_kind::diagnostic && record.by->does(starts_in_handler)
              ? "the backtrace: the log is cut off, or the handler hung on the allocator's lock"
              : "the backtrace: none was printed, or the log is cut off");
  } else if (crash.lacks_callers) {
    lacks("a backtrace: only the place of the fault is in the log");
  } else if (!record.is_whole) {
    lacks("the rest of the backtrace, if it is cut off after {}",
          {counted(memory, record.frames.size(), "frame")});
  }
}

}  // namespace

list<frame> views_of(const std::vector<log_frame>& frames, arena& memory) {
  list<frame> views;
  views.reserve(memory, frames.size());
  for (const log_frame& one : frames) {
    views.push(memory, {one.object, one.function, one.source, one.instruction, one.in_object,
                        one.in_function, one.build_id, one.is_return_address, one.is_inlined});
  }
  return views;
}

crash_evidence evidence_of(const crash_record& record, arena& memory) {
  crash_evidence crash{};
  crash.signal = record.signal;
  crash.frames = views_of(record.frames, memory);
  crash.lacks_innermost = record.lacks_start && !any_frame(crash.frames, [](const frame& one) {
                            return is_trampoline(one) || is_handler_function(one.function);
                          });
  crash.printer = (record.first_by != nullptr ? record.first_by : record.by)->name;
  crash.program = record.program;
  crash.fault_address = record.fault_address;
  crash.code = record.code;
  crash.unread_frames = record.lost_frames + (record.is_numbered ? 0 : record.stray_frames);
  crash.lacks_callers = record.counts_as == record_kind::exit_notice && !record.frames.empty();
  crash.is_in_job = record.rank >= 0 || same(record.by->name, "Open MPI");
  crash.starts_in_handler = record.by->does(starts_in_handler) && !crash.lacks_innermost;
  crash.knows_stack = record.is_stack_overflow || record.by->does(sees_overflow);
  crash.is_stack_overflow = record.is_stack_overflow;
  crash.is_launcher = record.is_launcher;
  crash.is_from_outside = record.is_from_outside;
  crash.marks_handlers = record.by->does(marks_handlers);
  crash.said = {record.message, record.speaker, record.words};
  for (const std::string& line : record.damage) crash.damage.push(memory, line);
  for (const named_stack& stack : record.stacks) {
    text label = stack.label;
    for (const frame& one : views_of(stack.frames, memory))
      crash.damage.push(
          memory,
          format(memory, "{}: {}", {std::exchange(label, "from"), describe_frame(memory, one)}));
  }
  crash.script_place = record.script_place;
  add_gaps(record, crash, memory);
  return crash;
}

verdict verdict_of(const crash_record& record, const crash_evidence& crash, arena& memory) {
  verdict made = record.saved != nullptr ? record.saved->made : judge_crash(crash, memory);
  if (record.saved != nullptr && record.saved->lacks_function) {
    const text function = judge_crash(crash, memory).function;
    if (starts_with(tidy_name(made.fault), tidy_name(function))) made.function = function;
  }
  if (record.saved != nullptr && !record.script_place.empty())
    made.evidence.push(memory, format(memory, "Python was at {}", {crash.script_place}));
  for (const text words : record.other_words)
    made.evidence.push(memory, format(memory, "another process printed \"{}\"", {words}));
  if (!record.next.empty()) made.next = {}, made.next.push(memory, record.next);
  return made;
}

}  // namespace triage
