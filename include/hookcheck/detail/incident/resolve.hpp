// The frames of a crash: as they are judged, and as they are shown.
#pragma once

#include "fault_frame.hpp"
#include "violation.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool is_from_standard_header(const frame& one) {
  return contains(one.source, "/include/c++/");
}

/// A verdict goes by names without parameters, and blames no template of the standard library.
inline list<frame> frames_to_judge(arena& memory, range<frame> frames) {
  list<frame> kept;
  for (frame one : frames) {
    one.function = qualified_name(one.function);
    if (!is_from_standard_header(one)) kept.push(memory, one);
  }
  return kept;
}

/// Folded, but for the runtime's frames above the program's, which tell how it died.
inline list<frame> frames_to_show(arena& memory, range<frame> frames) {
  constexpr std::size_t most = 24;
  list<frame> kept;
  const frame* own = frames.begin();
  for (; own != frames.end() && is_runtime(*own) && kept.size() < most; ++own) {
    if (!is_own_frame(*own)) kept.push(memory, *own);
  }
  for (const frame& one : folded(memory, {own, static_cast<std::size_t>(frames.end() - own)})) {
    if (kept.size() < most) kept.push(memory, one);
  }
  return kept;
}

/// It needs a second call, behind `find_lines`, to give the frames their lines.
inline void resolve(arena& memory, incident& crash, resolver& names) {
  const list<frame> all = names.resolve(memory, crash.stack);
  const list<frame> judged = frames_to_judge(memory, all);
  const list<frame> shown = frames_to_show(memory, all);
  if (crash.violated != nullptr) resolve(memory, *crash.violated, names);
  if (memory.exhausted() || all.empty()) return;
  crash.frames = judged.empty() ? all : judged;
  crash.shown_frames = shown;
}

HOOKCHECK_DETAIL_COLD_END
