// The crashes of a log, as text and as JSON.
#include <hookcheck/detail/incident/render_crash.hpp>
#include <hookcheck/detail/job/rank_set.hpp>
#include <hookcheck/detail/stack/fold.hpp>

#include "log.hpp"

namespace triage {

namespace {

text describe_ranks(arena& memory, const std::vector<std::uint64_t>& ranks) {
  rank_set all{};
  for (const std::uint64_t rank : ranks)
    all = united(all, single_rank(static_cast<std::uint32_t>(rank), ""));
  return format(memory, ranks.size() == most_ranks ? "{}, at least" : "{}",
                {list_ranks(memory, all)});
}

text describe_sightings(arena& memory, const group& all, const findings& found) {
  writer out{memory};
  out.add(all.count == 1 ? "once" : format(memory, "{} times", {all.count}));
  if (all.cut_short != 0) out.add(", and {} cut short", {counted(memory, all.cut_short, "time")});
  if (!all.ranks.empty()) out.add(", on {}", {describe_ranks(memory, all.ranks)});
  if (all.has_other_callers) out.add(", by more than one path of calls");
  out.add("; from line {}", {all.record.line});
  out.add(" of {}", {found.logs.empty() ? text{"the log"} : text{found.logs[all.record.log]}});
  if (all.logs.size() > 1)
    out.add(", and in {}", {counted(memory, all.logs.size() - 1, "more log")});
  return out.result();
}

list<text> notes_of(arena& memory, const findings& found) {
  list<text> notes;
  if (found.left_out != 0) {
    notes.push(
        memory,
        format(memory, "{} more are left out: only {} different ones of each verdict are shown",
               {found.left_out, tally::most_of_a_verdict}));
  }
  if (found.unreadable_line != 0) {
    notes.push(memory, format(memory,
                              "the saved report at line {} cannot be read: it was changed, or a "
                              "later release wrote it",
                              {found.unreadable_line}));
  }
  if (found.other_signal != 0 && found.crashes.empty()) {
    notes.push(memory, format(memory, "a process was ended by signal {}, which is no crash{}",
                              {found.other_signal, found.other_signal == SIGKILL
                                                       ? "; a limit on memory or time does that"
                                                       : ""}));
  }
  if (found.idle_threads != 0 && found.crashes.empty())
    notes.push(memory, format(memory, "{} only waited, in no hook and no allocator",
                              {counted(memory, found.idle_threads, "thread")}));
  return notes;
}

std::string checked(const arena& memory, text words) {
  if (memory.exhausted()) throw std::bad_alloc{};
  return std::string{words};
}

}  // namespace

std::string render_text(const findings& found, bool colour) {
  std::string all;
  std::size_t warnings = 0;
  for (const group& each : found.crashes) {
    arena memory;
    page out{memory, colour};
    const incident crash = incident_of(each.record, memory);
    const verdict made = verdict_of(each.record, crash, memory);
    add_crash_headline(out, crash, made);
    out.row(crash_indent, "seen", describe_sightings(memory, each, found));
    if (crash.signal != 0) out.row(crash_indent, "signal", name_of_signal(crash.signal));
    add_crash_rows(out, crash, made);
    // A saved verdict was made without the lines that have been looked up since.
    for (const frame& one :
         each.record.saved != nullptr ? folded(memory, crash.frames) : list<frame>{}) {
      if (!one.source.empty()) out.row(crash_indent, "source", describe_frame(memory, one));
    }
    add_next_steps(out, made);
    all += checked(memory, out.result());
    warnings += crash.said.kind == message_kind::hook_warning ? 1 : 0;
  }
  arena memory;
  page out{memory, colour};
  for (const text note : notes_of(memory, found)) out.line("{}", {note});
  const std::size_t crashes = found.crashes.size() - warnings;
  out.line(
      "{}{} in {}",
      {crashes == 0   ? (found.unreadable_line == 0 ? "no crash" : "no readable crash")
       : crashes == 1 ? "1 crash"
                      : format(memory, "{} different crashes", {crashes}),
       warnings == 0 ? "" : format(memory, " and {}", {counted(memory, warnings, "hook warning")}),
       counted(memory, found.lines, "line")});
  return all + checked(memory, out.result());
}

std::string render_violations(const findings& found, bool colour) {
  std::string all;
  std::uint64_t count = found.left_out;
  for (const group& each : found.crashes) {
    arena memory;
    page out{memory, colour};
    const violation& it = each.record.violated->it;
    list<labelled_row> rows;
    rows.push(memory, {"seen", describe_sightings(memory, each, found)});
    for (const labelled_row& row : block_rows(memory, it)) rows.push(memory, row);
    add_found_rows(memory, rows, it);
    add_advice_rows(memory, rows, it);
    if (!it.next.words.empty()) rows.push(memory, {"next", shell_line(memory, it.next)});
    out.unbroken_headline(headline_of(memory, it));
    add_violation_page(out, rows);
    all += checked(memory, out.result());
    count += each.count;
  }
  arena memory;
  page out{memory, colour};
  for (const text note : notes_of(memory, found)) out.line("{}", {note});
  out.line("{}, {} distinct", {counted(memory, count, "violation"), found.crashes.size()});
  return all + checked(memory, out.result());
}

std::string render_json(const findings& found) {
  std::string all = "{\"schema\":" + std::to_string(json_schema) + R"(,"crashes":[)";
  for (const group& each : found.crashes) {
    arena memory;
    json_writer json{memory};
    const incident crash = incident_of(each.record, memory);
    json.open("", '{');
    add_crash_members(json, crash, verdict_of(each.record, crash, memory));
    json.literal("count", each.count);
    json.literal("cut_short", each.cut_short);
    json.literal("line", each.record.line);
    json.open("logs", '[');
    for (std::size_t at = 0; at < each.logs.size() && !found.logs.empty(); ++at)
      json.string("", found.logs[each.logs[at]]);
    json.close(']');
    json.open("ranks", '[');
    for (const std::uint64_t rank : each.ranks) json.literal("", rank);
    json.close(']');
    json.open("printed_by", '[');
    for (const producer* by : each.producers) json.string("", by->name);
    json.close(']');
    if (crash.violated != nullptr && each.record.violated->has_all_stacks)
      add_violation_stacks(json, *crash.violated);
    add_backtrace(json, crash);
    json.close('}');
    all += (&each == found.crashes.data() ? "" : ",") + checked(memory, json.result());
  }
  arena memory;
  json_writer json{memory};
  json.close(']');
  json.literal("lines", found.lines);
  json.strings("notes", notes_of(memory, found));
  return all + checked(memory, json.close_document("crashes"));
}

}  // namespace triage
