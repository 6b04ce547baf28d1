// A crash and its verdict as text and as JSON. `triage` adds what it has counted.
#pragma once

#include "../render/json.hpp"
#include "../stack/resolve.hpp"
#include "fault_frame.hpp"
#include "render_violation.hpp"
#include "verdict.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline constexpr std::size_t crash_indent = 11;

inline severity severity_of(const incident& crash, const verdict& made) {
  if (crash.said.kind == message_kind::hook_warning) return severity::warning;
  return made.kind == verdict_kind::unrelated ? severity::note : severity::error;
}

/// The violation in words, for the rows and the member `guard`.
inline list<text> guard_lines(arena& memory, const incident& crash) {
  if (crash.violated == nullptr || is_from_log(crash)) return crash.log.guard_rows;
  list<labelled_row> rows = block_rows(memory, *crash.violated);
  if (crash.sweep.was_reported) add_found_rows(memory, rows, *crash.violated);
  add_advice_rows(memory, rows, *crash.violated);
  list<text> lines;
  lines.push(memory, headline_of(memory, *crash.violated));
  text label;
  for (const labelled_row& each : rows) {
    lines.push(memory, same(each.label, label)
                           ? format(memory, "  {}", {each.value})
                           : format(memory, "{}: {}", {each.label, each.value}));
    label = each.label;
  }
  if (crash.sweep.also_damaged != 0) {
    lines.push(memory, format(memory, "also damaged: {} behind it",
                              {counted(memory, crash.sweep.also_damaged, "block")}));
  }
  return lines;
}

inline list<text> next_lines(arena& memory, const verdict& made) {
  list<text> lines;
  for (const cure& step : made.next) lines.push(memory, shell_line(memory, step));
  return lines;
}

inline void add_crash_headline(page& out, const incident& crash, const verdict& made) {
  const severity level = severity_of(crash, made);
  out.headline(level, level == severity::warning ? "warning" : "crash", name_of(made.kind),
               made.summary);
}

inline void add_crash_rows(page& out, const incident& crash, const verdict& made) {
  if (!made.cause.empty()) out.row(crash_indent, "cause", made.cause);
  if (!made.layer.empty()) out.row(crash_indent, "layer", made.layer);
  if (!made.fault.empty()) out.row(crash_indent, "fault", made.fault);
  for (const text line : made.evidence) out.row(crash_indent, "proof", line);
  for (const text line : guard_lines(out.memory(), crash)) out.row(crash_indent, "guard", line);
  for (const text line : made.bystanders) out.row(crash_indent, "aside", line);
  for (const text line : made.missing) out.row(crash_indent, "missing", line);
}

inline void add_next_steps(page& out, const verdict& made) {
  for (const text line : next_lines(out.memory(), made)) out.row(crash_indent, "next", line, false);
}

inline void add_crash_members(json_writer& json, const incident& crash, const verdict& made) {
  json.string("verdict", name_of(made.kind));
  json.string_or_null("cause", made.cause);
  json.string_or_null("layer", made.layer);
  json.string_or_null("function", made.function);
  json.string("summary", made.summary);
  json.string_or_null("signal", name_of_signal(crash.signal));
  json.string_or_null("fault", made.fault);
  json.strings("evidence", made.evidence);
  json.strings("guard", guard_lines(json.memory(), crash));
  json.strings("bystanders", made.bystanders);
  json.strings("missing", made.missing);
  json.strings("next", next_lines(json.memory(), made));
  add_violation(json, "violation", crash);
  json.open("frames", '[');
  for (const frame& one : crash.shown_frames) json.string("", print_frame(json.memory(), one));
  json.close(']');
}

/// It comes last: `triage` can do without it where a launcher has cut a report in two.
inline void add_backtrace(json_writer& json, const incident& crash) {
  add_frames(json, "backtrace", crash.shown_frames);
}

/// The one that explains the death comes first.
inline list<finding> findings_in_order(arena& memory, const incident& crash, const verdict& made) {
  list<finding> all;
  if (!made.explanation.id.empty()) all.push(memory, made.explanation);
  for (const list<finding>& others : {crash.live.findings, made.notes}) {
    for (const finding& each : others) {
      if (!same(each.summary, made.explanation.summary)) all.push(memory, each);
    }
  }
  return all;
}

inline void add_signal_row(page& out, const incident& crash) {
  constexpr const char* patterns[] = {"{}", "{}, at address {}",
                                      "{}, at address {}, raised anew by another handler",
                                      "{}, raised by the process itself", "{}, sent by process {}"};
  const signal_source source = crash.live.source;
  out.row(crash_indent, "signal", patterns[static_cast<int>(source)],
          {name_of_signal(crash.signal), source == signal_source::other_process
                                             ? piece{crash.live.sender}
                                             : piece{hex{crash.fault_address}}});
}

/// The objects whose `malloc` is not the guard's, as in a plugin opened with `RTLD_DEEPBIND`.
inline list<text> unguarded_callers(arena& memory, const snapshot& process) {
  list<text> names;
  for (const route& way : routes_of(process, malloc_entry)) {
    bool is_guarded = false;
    for (const hop& each : way.hops)
      is_guarded = is_guarded || (each.owner != nullptr && each.owner->uses_guard);
    for (const object* caller : way.callers) {
      if (!is_guarded && !way.usual && !caller->uses_guard) names.insert(memory, caller->name);
    }
  }
  return names;
}

/// An all-clear covers exactly the blocks that were checked.
inline void add_sweep_row(page& out, const incident& crash) {
  if (!crash.sweep.is_done || crash.violated != nullptr || crash.sweep.ignored != 0) return;
  arena memory;
  text unchecked = "malloc";
  if (crash.job.guards_heap && crash.live.process == nullptr) {
    unchecked = "any plugin that goes past the guard";
  } else if (crash.job.guards_heap) {
    unchecked = enumerate(memory, unguarded_callers(memory, *crash.live.process));
  }
  if (unchecked.empty() && !memory.exhausted())
    return out.row(crash_indent, "guard", "no block is damaged");
  out.row(crash_indent, "guard", "the guarded blocks are whole, but those of {} are unchecked",
          {unchecked});
}

inline void add_stack_row(page& out, const incident& crash) {
  const std::uint64_t own = crash.live.thread_stack;
  out.row(crash_indent, "stack", "{}; {} {}{}",
          {crash.is_stack_overflow ? "overflowed"
           : crash.knows_stack     ? "no overflow"
                                   : "unchecked",
           own != 0 ? "this thread has" : "the limit is",
           describe_size(out.memory(), own != 0 ? own : crash.host.stack_limit),
           own != 0 || crash.live.thread == thread_role::main
               ? ""
               : ", but this thread may have been given another"});
}

/// A frame without a source line keeps all that is needed to find one later. The first of each
/// object has its build id, as the sanitizers print it.
inline void add_frame_rows(page& out, range<frame> frames) {
  arena& memory = out.memory();
  list<frame> unresolved;
  list<text> builds;
  for (const frame& one : frames) {
    const bool is_open = lacks_source(one) && is_worth_a_line(one);
    const bool is_new = is_open && !one.build_id.empty() && !builds.contains(one.build_id);
    out.row(crash_indent, "frames",
            one.source.empty() ? format(memory, is_new ? "{} (BuildId: {})" : "{}",
                                        {print_frame(memory, one), one.build_id})
                               : format(memory, "{} at {}", {one.function, file_name(one.source)}),
            false);
    if (is_new) builds.push(memory, one.build_id);
    if (is_open) unresolved.push(memory, one);
  }
  // Where the innermost of the program's frames has its line, the others matter little.
  for (const frame& one : frames) {
    if (is_runtime(one)) continue;
    if (lacks_source(one)) out.row(crash_indent, "lines", resolve_later(memory, unresolved), false);
    return;
  }
}

/// The report of a dying process.
inline text crash_text(arena& memory, const incident& crash, const verdict& made, bool colour) {
  page out{memory, colour};
  const bool is_explained = !made.explanation.id.empty();
  if (is_explained) add_finding(out, made.explanation, crash.host);
  add_crash_headline(out, crash, made);
  out.row(crash_indent, "where", describe_place(memory, crash.host));
  add_signal_row(out, crash);
  add_crash_rows(out, crash, made);
  add_sweep_row(out, crash);
  const list<finding> all = findings_in_order(memory, crash, made);
  for (std::size_t index = is_explained ? 1 : 0; index < all.size(); ++index)
    out.row(crash_indent, "also", "{}: {}", {all[index].id, all[index].summary});
  if (crash.signal != SIGTERM) add_stack_row(out, crash);
  list<text> layers;
  for (const layer_record& each : crash.live.layers) {
    layers.insert(memory, same(each.id, unknown_layer)
                              ? file_name(each.object)
                              : with_version(memory, each.id, each.version));
  }
  out.row(crash_indent, "live",
          crash.live.process != nullptr ? enumerate(memory, layers) : "unchecked");
  add_frame_rows(out, crash.shown_frames);
  if (!is_explained) add_next_steps(out, made);
  out.line("the signal is passed on", {});
  return out.result();
}

inline text crash_json(arena& memory, const incident& crash, const verdict& made) {
  json_writer json{memory};
  json.open_document();
  json.open("crashes", '[');
  json.open("", '{');
  add_crash_members(json, crash, made);
  json.literal("stack_overflow", crash.is_stack_overflow ? "true"
                                 : crash.knows_stack     ? "false"
                                                         : "null");
  json.number_or_null("stack_limit", crash.host.stack_limit, crash.host.stack_limit != unlimited);
  json.number_or_null("thread_stack", crash.live.thread_stack, crash.live.thread_stack != 0);
  add_host_members(json, crash.host);
  json.string_or_null("finding", made.explanation.id);
  if (crash.live.process != nullptr) {
    add_json_layers(json, crash.live.layers);
    add_json_findings(json, findings_in_order(memory, crash, made));
  } else {
    json.literal("layers", "null");
    json.literal("findings", "null");
  }
  add_backtrace(json, crash);
  json.close('}');
  json.close(']');
  return json.close_document("crashes");
}

HOOKCHECK_DETAIL_COLD_END
