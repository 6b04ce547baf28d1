// The frames of a crash with their source lines: as they are judged, and as they are shown.
#pragma once

#include "../stack/symbolise.hpp"
#include "../verdict/frames.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// libc's lines say nothing of the program, and its debug file is slow to read.
inline bool is_worth_a_line(const frame& one) {
  return !is_in_libc(one) && !starts_with(library_of(one), "libhookcheck");
}

inline list<frame> with_source_lines(arena& memory, range<frame> frames) {
  list<frame> asked;
  for (const frame& one : frames) {
    if (is_worth_a_line(one)) asked.push(memory, one);
  }
  list<frame>* const stacks[] = {&asked};
  symbolise(memory, stacks);
  list<frame> all;
  const frame* answer = asked.begin();
  for (const frame& one : frames) {
    if (!is_worth_a_line(one)) all.push(memory, one);
    for (bool more = is_worth_a_line(one); more && answer != asked.end(); ++answer) {
      all.push(memory, *answer);
      more = answer->is_inlined;
    }
  }
  return all;
}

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

HOOKCHECK_DETAIL_COLD_END
