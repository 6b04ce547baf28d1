// A verdict, and the words for frames and programs that it is made of.
#pragma once

#include "frames.hpp"

HOOKCHECK_DETAIL_BEGIN

enum class verdict_kind : unsigned char { hook_layer, heap_corruption, unrelated };

inline constexpr verdict_kind verdict_kinds[] = {
    verdict_kind::hook_layer, verdict_kind::heap_corruption, verdict_kind::unrelated};

inline text name_of(verdict_kind kind) {
  return kind == verdict_kind::hook_layer        ? "hook-layer"
         : kind == verdict_kind::heap_corruption ? "heap-corruption"
                                                 : "unrelated";
}

struct verdict {
  verdict_kind kind;
  text layer;     ///< an id, or empty
  text function;  ///< of the fault, or empty
  text summary;
  text fault;
  list<text> evidence;
  list<text> bystanders;
  list<text> missing;
  list<text> next;       ///< whole shell lines
  bool is_idle = false;  ///< the frames are those of a thread that only waits
  bool is_hang = false;  ///< it waits within a hook
};

/// "free in libc.so.6", "libc.so.6+0x8a3c" or "solve at solve.f90:12".
inline text describe_frame(arena& memory, const frame& one) {
  if (is_anonymous(one))
    return one.instruction == 0
               ? "code without a name"
               : format(memory, "code without a name at {}", {hex{one.instruction}});
  if (one.function.empty())
    return format(memory, one.in_object == 0 ? "{}" : "{}+{}",
                  {library_of(one), hex{one.in_object}});
  if (!one.source.empty()) return format(memory, "{} at {}", {one.function, file_name(one.source)});
  return one.object.empty() ? one.function
                            : format(memory, "{} in {}", {one.function, library_of(one)});
}

/// The log does not give a program's arguments, and may not give its name.
inline text command_of(const crash_evidence& crash, bool is_launcher, arena& memory) {
  if (!crash.command.empty()) return crash.command;
  if (!crash.program.empty()) return shell_word(memory, crash.program);
  for (const frame& one : crash.frames) {
    const text file = library_of(one);
    if (file.empty() || contains(file, ".so") || starts_with(file, "lib") ||
        any_layer_has(&crash_signs::plugins, file, ""))
      continue;
    return shell_word(memory,
                      contains(one.object, "/") || is_launcher || starts_with(file, "python")
                          ? one.object
                          : format(memory, "./{}", {file}));
  }
  return "./your-program";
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

HOOKCHECK_DETAIL_END
