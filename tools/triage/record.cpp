#include "record.hpp"

namespace triage {

namespace detail = hookcheck::detail;

namespace {

void add_gaps(const account& told, detail::crash_evidence& crash, detail::arena& memory) {
  const auto lacks = [&](const char* pattern, detail::pieces values = {}) {
    crash.missing.push(memory, detail::format(memory, pattern, values));
  };
  if (told.remark == remark_kind::hook_warning) return;
  if (told.signal == 0 && told.remark == remark_kind::none)
    lacks("the line that names the signal, so this may be no crash");
  if (told.counts_as == standing::fragment) {
    lacks("the start of the backtrace, where the fault is: the log is cut off");
  } else if (told.lost_frames != 0) {
    lacks("{} within the backtrace", {detail::counted(memory, told.lost_frames, "frame")});
  }
  if (told.frames.empty()) {
    lacks(!told.script_place.empty()
              ? "the native frames, without which hooks and heap cannot be ruled out"
          : told.counts_as == standing::epitaph ? "a backtrace: only the signal is in the log"
          : told.remark == remark_kind::objection && told.by->starts_in_handler
              ? "the backtrace: the log is cut off, or the handler hung on the allocator's lock"
              : "the backtrace: none was printed, or the log is cut off");
  } else if (!told.is_whole) {
    lacks("the rest of the backtrace, which is cut off after {}",
          {detail::counted(memory, told.frames.size(), "frame")});
  }
}

}  // namespace

detail::crash_evidence evidence_of(const account& told, detail::arena& memory) {
  detail::crash_evidence crash{};
  crash.signal = told.signal;
  crash.frames.reserve(memory, told.frames.size());
  for (const log_frame& one : told.frames) {
    crash.frames.push(memory, {one.object, one.function, one.source,
                               static_cast<detail::address>(one.instruction),
                               static_cast<detail::address>(one.in_object),
                               static_cast<detail::address>(one.in_function)});
  }
  crash.lacks_innermost = told.counts_as == standing::fragment;
  crash.starts_in_handler = told.by->starts_in_handler && !crash.lacks_innermost;
  crash.knows_stack = told.is_stack_overflow || told.by->sees_overflow;
  crash.is_stack_overflow = told.is_stack_overflow;
  crash.is_launcher = told.is_launcher;
  crash.is_from_outside = told.is_from_outside;
  crash.marks_handlers = told.by->marks_handlers;
  crash.said = {told.remark, told.speaker, told.words};
  for (const std::string& line : told.damage) crash.damage.push(memory, line);
  crash.script_place = told.script_place;
  add_gaps(told, crash, memory);
  return crash;
}

}  // namespace triage
