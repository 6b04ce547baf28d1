// What all causes need to know of a crash: where the fault is, and who had a hand in it.
#pragma once

#include "../render/frames.hpp"
#include "../sys/shell_word.hpp"
#include "unnamed_allocator.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// A frame that is not there is `frames.end()`, unless it says null.
struct analysis {
  const incident& crash;
  const list<frame>& frames;
  fault_place place;
  const frame* fault;
  const frame* own;   ///< the first from `fault` on that is no runtime code
  const frame* wait;  ///< the call in which the thread only waits, or null
  suspect hook;
  suspect allocator;
  bool blames_heap;
  bool blames_hook;
  bool is_launcher;
  job_command job;

  bool has(const frame* one) const { return one != frames.end(); }

  /// Whether the signal came at `fault`, and not by way of `abort` or its like.
  bool is_direct() const { return place.index == place.handler_frames; }

  bool has_suspect() const {
    return wait != nullptr || blames_heap || blames_hook || crash.violated != nullptr;
  }

  /// The dying process, unless the death is plainly not its libraries' doing; or null.
  const snapshot* process() const {
    return crash.is_from_outside || crash.violated != nullptr ? nullptr : crash.live.process;
  }

  const object* owner_of(const frame* one) const {
    return has(one) ? object_at(*crash.live.process, one->instruction) : nullptr;
  }

  /// Whether any frame shows where the fault was.
  bool has_place() const {
    return (has(own) || (has(fault) && !fault->function.empty())) && !crash.lacks_innermost;
  }

  /// Whether a check has ended the program without a signal.
  bool is_stopped() const { return crash.signal == 0 && crash.said.kind == message_kind::other; }

  unsigned repeats(const frame& one) const {
    unsigned count = 0;
    for (const frame& other : frames) {
      if (same(other.function, one.function) && share_library(other, one) &&
          other.instruction == one.instruction)
        ++count;
    }
    return count;
  }
};

/// A log does not give a program's arguments, and may not give its name.
inline text guess_program(const incident& crash, bool is_launcher, arena& memory) {
  if (!crash.log.program.empty()) return shell_word(memory, crash.log.program);
  for (const frame& one : crash.frames) {
    const text file = library_of(one);
    if (file.empty() || contains(file, ".so") || starts_with(file, "lib") ||
        any_layer_has(&crash_signs::plugins, file, ""))
      continue;
    bool is_found = contains(one.object, "/") || is_launcher;
    for (const layer* kind : known_layers)
      is_found = is_found || matches(kind->signs.commands, file);
    return shell_word(memory, is_found ? one.object : format(memory, "./{}", {file}));
  }
  return "./your-program";
}

/// An allocator is as likely as any code to be on top when the stack ends, and may throw.
inline suspect suspected_allocator(const analysis& seen) {
  const incident& crash = seen.crash;
  if (crash.is_stack_overflow || seen.place.was_thrown || crash.said.kind == message_kind::other)
    return {};
  const frame* own_abort = find_own_abort(seen.frames);
  if (own_abort != nullptr && crash.said.kind == message_kind::none)
    return {own_abort, &guard_layer};
  const suspect found = find_allocator(seen.frames, seen.fault);
  if (found.at == nullptr && seen.hook.at == nullptr &&
      is_abort_within_glibc(seen.frames, seen.place))
    return {seen.fault, &glibc_layer};
  if (found.at == nullptr && seen.hook.at == nullptr && crash.live.process != nullptr)
    return {find_unnamed_allocator(*crash.live.process, seen.frames, seen.own), nullptr};
  return found;
}

inline void choose_suspect(analysis& seen) {
  const bool is_diagnosed = seen.crash.said.kind == message_kind::diagnostic;
  const layer* hook = seen.hook.kind;
  if (is_diagnosed || seen.allocator.at != nullptr) {
    // A copy of ptmalloc with checks has glibc's words.
    seen.blames_hook = seen.allocator.at == nullptr && hook != nullptr &&
                       hook->is_legacy_mpi_heap && !hook->signs.has_no_checks;
    seen.blames_heap = !seen.blames_hook;
  } else if (seen.hook.at != nullptr) {
    seen.blames_hook = !seen.crash.is_stack_overflow || seen.repeats(*seen.hook.at) > 2;
  }
}

inline analysis analyse(const incident& crash, arena& memory) {
  const list<frame>& frames = crash.frames;
  const fault_place place = find_fault(crash);
  const frame* fault = frames.begin() + place.index;
  analysis seen{crash,
                frames,
                place,
                fault,
                first_own_frame(frames, fault),
                nullptr,
                find_hook(frames, fault),
                {},
                false,
                false,
                crash.is_launcher,
                crash.job};
  seen.is_launcher = seen.is_launcher || any_frame(frames, is_launchers);
  seen.allocator = suspected_allocator(seen);
  if (crash.said.kind == message_kind::none && crash.violated == nullptr &&
      !crash.lacks_innermost && !crash.is_stack_overflow && seen.is_direct())
    seen.wait = find_wait(frames, fault, is_fatal_signal(crash.signal));
  if (seen.wait == nullptr) choose_suspect(seen);
  job_command& job = seen.job;
  if (job.program.empty()) {
    job.program = job.own_words = job.run_words = guess_program(crash, seen.is_launcher, memory);
    job.run_lacks_arguments = job.lacks_arguments = true;
    job.run_is_launched = job.is_rank =
        !seen.is_launcher && (job.is_rank || any_frame(frames, is_in_mpi));
  }
  return seen;
}

/// The libraries that people suspect on sight.
inline list<text> find_bystanders(const list<frame>& frames, const fault_place& place,
                                  const frame* own, const frame* accused, arena& memory) {
  list<text> lines;
  list<text> named;
  for (const frame* one = frames.begin(); one != frames.end(); ++one) {
    const bool alarms = any_layer_has(&crash_signs::notorious, library_of(*one),
                                      one->object.empty() ? one->function : "");
    const bool is_handler = one < frames.begin() + place.handler_frames;
    const text who = one->object.empty() ? one->function : library_of(*one);
    const auto is_with = [&](const frame* other) {
      return other != nullptr && other != frames.end() &&
             (one == other || (!one->object.empty() && share_library(*one, *other)));
    };
    if (!alarms || named.contains(who) || named.size() == 4 || is_with(accused) || is_with(own))
      continue;
    if (!is_handler && (one < own || layer_of(*one) != nullptr)) continue;
    named.push(memory, who);
    lines.push(memory, is_handler ? format(memory, "{} is only the signal handler", {who})
                                  : format(memory, "{} is only a caller, further up the stack",
                                           {describe_frame(memory, *one)}));
  }
  return lines;
}

HOOKCHECK_DETAIL_COLD_END
