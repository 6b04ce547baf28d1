#include "record.hpp"

#include <utility>

#include "judge.hpp"
#include "reader.hpp"
#include "violations.hpp"

namespace triage {

namespace {

void add_gaps(const crash_record& record, incident& crash, arena& memory) {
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
  } else if (crash.log.lacks_callers) {
    lacks("a backtrace: only the place of the fault is in the log");
  } else if (!record.is_whole) {
    lacks("the rest of the backtrace, if it is cut off after {}",
          {counted(memory, record.frames.size(), "frame")});
  }
}

void add_violation(saved_violation& saved, const crash_record& record, incident& crash,
                   arena& memory) {
  crash.violated = &saved.it;
  crash.host = saved.host;
  if (!saved.has_all_stacks || record.saved != nullptr) return;
  // These have the lines that have been looked up since.
  for (const auto& [first_label, stack] : labelled_stacks(saved.it)) {
    text label = first_label;
    for (const frame& one : stack->frames) {
      crash.log.guard_rows.push(
          memory,
          format(memory, "{}: {}", {std::exchange(label, "from"), describe_frame(memory, one)}));
    }
  }
}

}  // namespace

list<frame> views_of(const std::vector<log_frame>& frames, arena& memory) {
  list<frame> views;
  views.reserve(memory, frames.size());
  for (const log_frame& one : frames) views.push(memory, one.as<text>());
  return views;
}

incident incident_of(const crash_record& record, arena& memory) {
  incident crash{};
  crash.signal = record.signal;
  crash.frames = crash.shown_frames = views_of(record.frames, memory);
  crash.lacks_innermost = record.lacks_start && !any_frame(crash.frames, [](const frame& one) {
                            return is_trampoline(one) || is_handler_function(one.function);
                          });
  crash.log.printer = (record.first_by != nullptr ? record.first_by : record.by)->name;
  crash.log.program = record.program;
  crash.log.refused_library = record.refused_library;
  crash.fault_address = record.fault_address;
  crash.code = record.code;
  crash.log.unread_frames = record.lost_frames + (record.is_numbered ? 0 : record.stray_frames);
  crash.log.lacks_callers = record.counts_as == record_kind::exit_notice && !record.frames.empty();
  crash.job.is_rank = record.rank >= 0 || same(record.by->name, "Open MPI");
  crash.starts_in_handler = record.by->does(starts_in_handler) && !crash.lacks_innermost;
  crash.knows_stack = record.is_stack_overflow || record.by->does(sees_overflow);
  crash.is_stack_overflow = record.is_stack_overflow;
  crash.is_launcher = record.is_launcher;
  crash.is_from_outside = record.is_from_outside;
  crash.marks_handlers = record.by->does(marks_handlers);
  crash.said = {record.message, record.speaker, record.words};
  for (const std::string& line : record.damage) crash.log.guard_rows.push(memory, line);
  if (record.violated != nullptr) add_violation(*record.violated, record, crash, memory);
  crash.log.script_language = "Python";
  crash.log.script_place = record.script_place;
  add_gaps(record, crash, memory);
  return crash;
}

verdict verdict_of(const crash_record& record, const incident& crash, arena& memory) {
  verdict made = record.saved != nullptr ? record.saved->made : judge_log(crash, memory);
  if (record.saved != nullptr && record.saved->lacks_function) {
    const text function = judge_log(crash, memory).function;
    if (starts_with(tidy_name(made.fault), tidy_name(function))) made.function = function;
  }
  if (record.saved != nullptr && !record.script_place.empty())
    made.evidence.push(memory, format(memory, "{} was at {}",
                                      {crash.log.script_language, crash.log.script_place}));
  for (const text words : record.other_words)
    made.evidence.push(memory, format(memory, "another process printed \"{}\"", {words}));
  return made;
}

}  // namespace triage
