// The report of a dying process, as text and as JSON.
#pragma once

#include "../render/text.hpp"
#include "../verdict/render.hpp"
#include "scene.hpp"
#include "source_lines.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// The one that explains the death comes first.
inline list<finding> findings_in_order(arena& memory, const crash_scene& scene) {
  list<finding> all;
  if (!scene.explanation.id.empty()) all.push(memory, scene.explanation);
  for (const finding& each : scene.findings) {
    if (!same(each.summary, scene.explanation.summary)) all.push(memory, each);
  }
  return all;
}

inline void add_stack_row(page& out, const crash_scene& scene) {
  const bool is_own = scene.thread_stack != 0;
  out.row(crash_indent, "stack", "{}; {} {}{}",
          {scene.crash.is_stack_overflow ? "overflowed"
           : scene.crash.knows_stack     ? "no overflow"
                                         : "unchecked",
           is_own ? "this thread has" : "the limit is",
           describe_size(out.memory(), is_own ? scene.thread_stack : scene.host.stack_limit),
           is_own || is_main_thread() ? "" : ", but this thread may have been given another"});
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

inline text crash_report_text(arena& memory, const crash_scene& scene, const verdict& made,
                              bool colour) {
  page out{memory, colour};
  const bool is_explained = !scene.explanation.id.empty();
  if (is_explained) add_finding(out, scene.explanation, scene.host);
  add_crash_headline(out, scene.crash, made);
  out.row(crash_indent, "where", describe_place(memory, scene.host));
  out.row(crash_indent, "signal", scene.cause.empty() ? "{}" : "{}, {}",
          {name_of_signal(scene.crash.signal), scene.cause});
  add_crash_rows(out, scene.crash, made);
  if (scene.is_swept && scene.crash.damage.empty())
    out.row(crash_indent, "guard", "no block is damaged");
  const list<finding> all = findings_in_order(memory, scene);
  for (std::size_t index = is_explained ? 1 : 0; index < all.size(); ++index)
    out.row(crash_indent, "also", "{}: {}", {all[index].id, all[index].summary});
  if (scene.crash.signal != SIGTERM) add_stack_row(out, scene);
  list<text> layers;
  for (const layer_record& each : scene.live) {
    layers.insert(memory, same(each.id, unknown_layer)
                              ? file_name(each.object)
                              : with_version(memory, each.id, each.version));
  }
  out.row(crash_indent, "live", scene.process != nullptr ? enumerate(memory, layers) : "unchecked");
  add_frame_rows(out, scene.crash.frames);
  if (!is_explained) add_next_steps(out, made);
  out.line("the signal is passed on", {});
  return out.result();
}

inline text crash_report_json(arena& memory, const crash_scene& scene, const verdict& made) {
  json_writer json{memory};
  json.open_document();
  json.open("crashes", '[');
  json.open("", '{');
  add_crash_members(json, scene.crash, made);
  json.literal("stack_overflow", scene.crash.is_stack_overflow ? "true"
                                 : scene.crash.knows_stack     ? "false"
                                                               : "null");
  json.number_or_null("stack_limit", scene.host.stack_limit, scene.host.stack_limit != unlimited);
  json.number_or_null("thread_stack", scene.thread_stack, scene.thread_stack != 0);
  json.string("host", scene.host.name);
  json.literal("pid", scene.host.pid);
  json.number_or_null("rank", static_cast<std::uint64_t>(scene.host.rank), scene.host.rank >= 0);
  json.string_or_null("finding", scene.explanation.id);
  if (scene.process != nullptr) {
    add_json_layers(json, scene.live);
    add_json_findings(json, findings_in_order(memory, scene));
  } else {
    json.literal("layers", "null");
    json.literal("findings", "null");
  }
  add_backtrace(json, scene.crash);
  json.close('}');
  json.close(']');
  return json.close_document("crashes");
}

HOOKCHECK_DETAIL_COLD_END
