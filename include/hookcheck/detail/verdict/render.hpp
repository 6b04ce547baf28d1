// A verdict as text and as JSON. The handler and the log reader each add what only they know.
#pragma once

#include "../render/frames.hpp"
#include "../render/json.hpp"
#include "../render/page.hpp"
#include "verdict.hpp"

HOOKCHECK_DETAIL_BEGIN

inline constexpr std::size_t crash_indent = 11;

inline void add_crash_headline(page& out, const crash_evidence& crash, const verdict& made) {
  if (crash.said.kind == message_kind::hook_warning)
    return out.headline(severity::warning, name_of(made.kind), made.summary);
  out.headline(made.kind == verdict_kind::unrelated ? severity::note : severity::error, "crash",
               name_of(made.kind), made.summary);
}

inline void add_crash_rows(page& out, const crash_evidence& crash, const verdict& made) {
  if (!made.layer.empty()) out.row(crash_indent, "layer", made.layer);
  if (!made.fault.empty()) out.row(crash_indent, "fault", made.fault);
  for (const text line : made.evidence) out.row(crash_indent, "proof", line);
  for (const text line : crash.damage) out.row(crash_indent, "guard", line);
  for (const text line : made.bystanders) out.row(crash_indent, "aside", line);
  for (const text line : made.missing) out.row(crash_indent, "missing", line);
}

inline void add_next_steps(page& out, const verdict& made) {
  for (const text line : made.next) out.row(crash_indent, "next", line, false);
}

/// As glibc's `backtrace_symbols` has it: "./app(solve+0x1a)[0x55d3a0c011b4]".
inline text print_frame(arena& memory, const frame& one) {
  writer out{memory};
  out.add(one.object);
  if (!one.function.empty() || one.in_object != 0) {
    const address offset = one.function.empty() ? one.in_object : one.in_function;
    out.add(offset == 0 ? "({})" : "({}+{})", {one.function, hex{offset}});
  }
  if (one.instruction != 0 || is_anonymous(one)) out.add("[{}]", {hex{one.instruction}});
  if (!one.source.empty()) out.add(" at {}", {one.source});
  return out.result();
}

inline void add_crash_members(json_writer& json, const crash_evidence& crash, const verdict& made) {
  json.string("verdict", name_of(made.kind));
  json.string_or_null("layer", made.layer);
  json.string_or_null("function", made.function);
  json.string("summary", made.summary);
  json.string_or_null("signal", name_of_signal(crash.signal));
  json.string_or_null("fault", made.fault);
  json.strings("evidence", made.evidence);
  json.strings("guard", crash.damage);
  json.strings("bystanders", made.bystanders);
  json.strings("missing", made.missing);
  json.strings("next", made.next);
  json.open("frames", '[');
  for (const frame& one : crash.frames) json.string("", print_frame(json.memory(), one));
  json.close(']');
}

/// It comes last: `triage` can do without it where a launcher has cut a report in two.
inline void add_backtrace(json_writer& json, const crash_evidence& crash) {
  add_frames(json, "backtrace", crash.frames);
}

HOOKCHECK_DETAIL_END
