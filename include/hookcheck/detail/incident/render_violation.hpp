// A violation as text and as JSON.
#pragma once

#include "../model/incident.hpp"
#include "../model/violations/known.hpp"
#include "../render/frames.hpp"
#include "../render/text.hpp"
#include "damage.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline constexpr std::size_t violation_indent = 13;
inline constexpr std::size_t most_frames_shown = 10;

struct labelled_row {
  text label;
  text value;
};

inline text headline_of(arena& memory, const violation& it) {
  return format(memory, "{}[{}]: {}",
                {it.is_warning ? "warning" : "error", id_of(it.kind), it.summary});
}

inline void add_stack_rows(arena& memory, list<labelled_row>& rows, text label,
                           range<frame> frames) {
  for (const text line : frame_lines(memory, leading_frames(frames, most_frames_shown)))
    rows.push(memory, {label, line});
}

/// The block, what was done to it, and its stacks.
[[gnu::noinline]] inline list<labelled_row> block_rows(arena& memory, const violation& it) {
  list<labelled_row> rows;
  const auto add = [&](text label, const char* pattern, pieces values) {
    rows.push(memory, {label, format(memory, pattern, values)});
  };
  if (it.alignment != 0) {
    add("block", "{}, {} bytes, aligned to {}", {hex{it.block}, it.size, it.alignment});
  } else if (it.kind == violation_kind::invalid_free) {
    add("pointer", "{}", {hex{it.block}});
  } else if (it.block != 0) {
    // Only a report that an earlier release has saved has an underflow without a size.
    add("block", "{}, of unknown size{}",
        {hex{it.block},
         it.kind == violation_kind::underflow ? "" : ": it has left the quarantine"});
  }
  if (!it.damage_words.empty()) {
    add("damage", "{}", {it.damage_words});
  } else if (is_at_access(it.when)) {
    add("access", "at offset {}", {signed_number(memory, it.offset)});
  } else if (it.kind == violation_kind::invalid_free && it.alignment != 0) {
    add("pointer", "at offset {}", {signed_number(memory, it.offset)});
  }
  if (!it.call_words.empty()) add("call", "{}", {it.call_words});
  const bool is_in_flight = it.kind == violation_kind::free_in_flight;
  add_stack_rows(memory, rows, participle_of(it.access), it.accessed.frames);
  if (is_in_flight) add_stack_rows(memory, rows, "freed", it.freed.frames);
  add_stack_rows(memory, rows, is_in_flight ? "in flight" : "called", it.called.frames);
  add_stack_rows(memory, rows, "allocated", it.allocated.frames);
  if (!is_in_flight) add_stack_rows(memory, rows, "freed", it.freed.frames);
  return rows;
}

/// Who noticed damage matters little, unless that is the only stack there is.
inline void add_found_rows(arena& memory, list<labelled_row>& rows, const violation& it) {
  if (it.kind == violation_kind::free_in_flight) return;  // it is found where it is freed
  const bool is_bystander = it.damage.count != 0 && it.allocated.frames.size() > 1;
  const list<text> lines =
      frame_lines(memory, leading_frames(it.found.frames, is_bystander ? 1 : most_frames_shown));
  rows.push(memory,
            {"found", lines.empty() ? it.circumstance
                                    : format(memory, "{}, in {}", {it.circumstance, lines[0]})});
  for (std::size_t index = 1; index < lines.size(); ++index)
    rows.push(memory, {"found", lines[index]});
}

/// Libraries without lines are usual, so the row is for when none of the `shown` frames has any.
inline void add_resolve_row(arena& memory, list<labelled_row>& rows, range<frame> shown,
                            range<frame> wanted) {
  for (const frame& one : shown) {
    if (!one.source.empty() && !is_start_up(one)) return;
  }
  const text line = resolve_later(memory, wanted);
  if (line.empty()) return;
  rows.push(memory,
            {"resolve",
             format(memory, "{}  # gives source lines if the code was compiled with -g", {line})});
}

inline void add_advice_rows(arena& memory, list<labelled_row>& rows, const violation& it) {
  if (!it.note.empty()) rows.push(memory, {"note", it.note});
  list<frame> all;
  for (const block_stack* stack : {&it.accessed, &it.called, &it.found, &it.allocated, &it.freed}) {
    for (const frame& one : stack->frames) all.push(memory, one);
  }
  add_resolve_row(memory, rows, all, all);
}

/// Advice becomes a comment, since each next step is a line for the shell.
inline text shell_line(arena& memory, const cure& it) {
  return format(memory, it.is_command ? "{}" : "# {}", {describe_cure(memory, it)});
}

inline void add_violation_page(page& out, range<labelled_row> rows) {
  for (const labelled_row& each : rows) out.row(violation_indent, each.label, each.value, false);
}

[[gnu::noinline]] inline text violation_text(arena& memory, const incident& failure) {
  const violation& it = *failure.violated;
  list<labelled_row> rows = block_rows(memory, it);
  add_found_rows(memory, rows, it);
  add_advice_rows(memory, rows, it);
  rows.push(memory, {"next", shell_line(memory, it.next)});
  page out{memory, false};
  out.unbroken_headline(headline_of(memory, it));
  out.row(violation_indent, "where", describe_place(memory, failure.host), false);
  add_violation_page(out, rows);
  return out.result();
}

inline void add_host_members(json_writer& json, const host_facts& host) {
  json.string_or_null("host", host.name);
  json.number_or_null("pid", static_cast<std::uint64_t>(host.pid), host.pid != 0);
  json.number_or_null("rank", static_cast<std::uint64_t>(host.rank), host.rank >= 0);
}

inline void add_violation_stacks(json_writer& json, const violation& it) {
  json.open("stacks", '{');
  add_frames(json, "access", it.accessed.frames);
  add_frames(json, "called", it.called.frames);
  add_frames(json, "allocated", it.allocated.frames);
  add_frames(json, "freed", it.freed.frames);
  add_frames(json, "found", it.found.frames);
  json.close('}');
}

[[gnu::noinline]] inline void add_violation(json_writer& json, const char* key,
                                            const incident& failure) {
  if (failure.violated == nullptr) return json.literal(key, "null");
  arena& memory = json.memory();
  const violation& it = *failure.violated;
  json.open(key, '{');
  json.string("id", id_of(it.kind));
  json.string("summary", it.summary);
  add_host_members(json, failure.host);
  json.open("block", '{');
  json.string("address", format(memory, "{}", {hex{it.block}}));
  json.number_or_null("size", it.size, it.alignment != 0);
  json.number_or_null("alignment", it.alignment, it.alignment != 0);
  json.close('}');
  json.literal("offset", signed_number(memory, it.offset));
  json.string_or_null("damage", it.damage_words);
  json.string_or_null("call", it.call_words);
  json.string_or_null("found", it.circumstance);
  add_violation_stacks(json, it);
  json.string_or_null("watch", it.watch);
  // Under a launcher the comment says what the line lacks.
  json.string_or_null("next", failure.job.is_rank ? describe_cure(memory, it.next) : it.next.words);
  json.close('}');
}

[[gnu::noinline]] inline text violation_json(arena& memory, const incident& failure) {
  json_writer json{memory};
  json.open_document();
  json.open("violations", '[');
  add_violation(json, "", failure);
  json.close(']');
  return json.close_document("violation");
}

HOOKCHECK_DETAIL_COLD_END
