// The text reports of hookcheck's own crash handler and guard: a headline, and rows with labels.
// They knew more than a log can show, and are not judged again.
#include <cstring>
#include <hookcheck/detail/sys/shell_word.hpp>

#include "../reader.hpp"
#include "../violations.hpp"

namespace triage {
namespace {

struct row {
  string_view label;
  std::string value;
  cursor start;

  bool is(const char* labels) const {
    return !label.empty() && std::strstr(labels, label.data()) != nullptr;
  }
};

const char* take_label(cursor& in) {
  cursor ahead = in;
  const char* label = ahead.take_any(
      {"where:",    "seen:",      "signal:",   "layer:",  "fault:",  "proof:",   "guard:",
       "aside:",    "missing:",   "also:",     "stack:",  "live:",   "frames:",  "lines:",
       "next:",     "block:",     "pointer:",  "damage:", "access:", "written:", "read:",
       "accessed:", "allocated:", "freed:",    "found:",  "note:",   "resolve:", "cause:",
       "call:",     "called:",    "in flight:"});
  if (label == nullptr || !ahead.is_after_gap()) return nullptr;
  in = ahead;
  return label;
}

/// A `next` row has all of a program's arguments.
std::size_t longest_value(const row& each) { return each.label == "next:" ? 24000 : 4000; }

constexpr const char* overlong_line = "# this line is too long to repeat; take it from the log";

/// The headline is a row without a label, and a line below a row's first is a row like it. Lines
/// that are not indented were wrapped if a row comes soon, and else are other output.
std::vector<row> take_rows(cursor& in) {
  std::vector<row> rows{{"", "", in}};
  std::size_t kept = 0;  // of the last value
  int loose_lines = 0;
  for (cursor ahead = in;
       rows.size() < 200 && rows.back().value.size() < longest_value(rows.back());) {
    const char* const last = ahead.end_of_taken();
    const bool is_end = ahead.peek() == 0 || ahead.sees("hookcheck: ");
    const string_view gap{last, static_cast<std::size_t>(ahead.position() - last)};
    const std::size_t indent = gap.size() - (gap.find_last_not_of(string_view{" \0", 2}) + 1);
    const bool is_line = gap.find('\n') != string_view::npos;
    if (loose_lines == 0 || (is_end && ahead.sees("hookcheck: the signal")))
      in = ahead, kept = rows.back().value.size();
    if (is_end ||
        (is_line && indent < 4 && ++loose_lines > (rows.back().label == "frames:" ? 80 : 6)))
      break;
    if (const char* label = take_label(ahead)) {
      rows.push_back({label, "", ahead});
      loose_lines = 0;
      continue;
    }
    const bool is_wrapped = rows.size() == 1 || indent < 10 ||
                            (indent > 12 && rows.back().is("fault: proof: aside: missing: also:"));
    if (is_line && !is_wrapped) rows.push_back({rows.back().label, " ", ahead}), loose_lines = 0;
    std::string& value = rows.back().value;
    if (is_line || !value.empty())
      std::copy_if(gap.begin(),
                   gap.begin() + static_cast<std::ptrdiff_t>(is_line ? gap.find_first_not_of('>')
                                                                     : gap.size()),
                   std::back_inserter(value), [](char letter) { return letter != 0; });
    if (is_line && is_wrapped && !value.empty()) value += ' ';
    value += ahead.take_run([](char) { return false; });
  }
  // A part of the line would start another job.
  if (rows.back().label == "next:" && rows.back().value.size() >= longest_value(rows.back())) {
    rows.back().value = overlong_line;
    return rows;
  }
  rows.back().value.resize(std::min(kept, rows.back().value.size()));
  return rows;
}

std::string line_of(const row& each) {
  return starts_with(each.value, " ") || each.label == "guard:"
             ? each.value.substr(each.value[0] == ' ' ? 1 : 0)
             : std::string{each.label} + " " + each.value;
}

origin process_in(const std::vector<row>& rows, origin from) {
  if (rows.size() < 2 || rows[1].label != "where:") return from;
  cursor in{rows[1].value};
  if (in.take("rank")) from.rank = take_id(in);
  if (in.seek(", pid", 300)) from.pid = take_id(in);
  return from;
}

bool read_violation(cursor& in, const origin& from, assembler& records) {
  const abort_message* said = take_message(in, abort_messages());
  if (said == nullptr || !in.take(":")) return false;
  const char* const start = in.position();
  const std::vector<row> rows = take_rows(in);
  crash_record& record = records.open(before_abort, process_in(rows, from));
  set_message(record, *said);
  record.damage = {std::string{after(said->words, 11)} + ": " + rows[0].value};
  for (const row& each : rows) {
    if (!each.label.empty() && !each.is("where: next:")) record.damage.push_back(line_of(each));
  }
  record.violated = violation_in_rows(record.damage, record.rank, record.pid);
  for (const row& each : rows) {
    if (record.violated != nullptr && each.label == "next:")
      set_next_step(*record.violated, each.value);
  }
  constexpr std::size_t least_arena = std::size_t{32} << 10;
  records.charge(record, least_arena + 2 * static_cast<std::size_t>(in.position() - start));
  return true;
}

/// Returns where they end, which is behind the row where a frame was wrapped.
const char* add_frames(std::vector<log_frame>& frames, cursor in, const char* read_to) {
  if (in.peek(); read_to != nullptr && in.position() < read_to) return read_to;
  for (; frames.size() < most_frames; read_to = in.end_of_taken()) {
    frame_text one = take_frame(in);
    if (!one.has_place && !one.has_address) break;
    for (const log_frame& other : frames) {  // an object's build id is given once
      if (one.build_id.empty() && other.object == one.object) one.build_id = other.build_id;
    }
    frames.push_back(std::move(one));
  }
  return read_to;
}

/// The row "lines" has each frame's offset in its object, which agrees with it within a page.
void add_offsets(std::vector<log_frame>& frames, cursor in) {
  while (in.seek("0x", longest_name)) {
    const std::uint64_t offset = in.take_hex(0).value_or(0);
    for (log_frame& one : frames) {
      if (!one.build_id.empty() && one.source.empty() && (one.instruction - offset) % 4096 <= 1)
        one.in_object = offset;
    }
  }
}

bool read(cursor& in, const origin& from, assembler& records) {
  if (!in.take("hookcheck: crash[")) return read_violation(in, from, records);
  const auto saved = std::make_shared<saved_crash>();
  verdict& made = saved->made;
  if (!take_verdict_kind(in, made.kind) || !in.take("]:")) return false;
  const std::vector<row> rows = take_rows(in);
  if (rows.size() < 2) return false;
  crash_record& record = records.open(own_report, process_in(rows, from));
  record.is_whole = in.take("hookcheck: the signal is passed on");
  bool is_guards = false;
  const char* read_to = nullptr;
  for (const row& each : rows) {
    const text value = copy(saved->memory, after(each.value, starts_with(each.value, " ") ? 1 : 0));
    cursor at = each.start;
    is_guards = (is_guards || each.label == "guard:") &&
                !each.is("aside: missing: also: stack: live:") &&
                (is_guards || starts_with(value, "error["));
    if (is_guards) record.damage.push_back(line_of(each));
    if (each.label.empty()) made.summary = value;
    if (each.label == "signal:") record.signal = take_signal_name(at);
    if (each.label == "cause:") made.cause = copy(saved->memory, tidy_name(value));
    if (each.label == "layer:") made.layer = copy(saved->memory, tidy_name(value));
    if (each.label == "fault:") made.fault = value;
    if (each.is("proof: also:")) made.evidence.push(saved->memory, value);
    if (each.label == "aside:") made.bystanders.push(saved->memory, value);
    if (each.label == "missing:") made.missing.push(saved->memory, value);
    if (each.label == "next:" && !is_guards) made.next.push(saved->memory, command(value));
    if (each.label == "lines:") add_offsets(record.frames, cursor{value});
    if (each.label == "frames:") read_to = add_frames(record.frames, at, read_to);
  }
  if (rows.back().value == overlong_line) record.is_whole = true;
  if (!record.is_whole) made.missing.push(saved->memory, "the end of the report, which is cut off");
  // A finding's cures stand above, in its own report.
  if (text rest = made.summary; made.next.empty() && record.is_whole)
    made.next.push(saved->memory,
                   command(format(saved->memory, "hookcheck explain {}",
                                  {shell_word(saved->memory, take_until(rest, ":"))})));
  record.violated = violation_in_rows(record.damage, record.rank, record.pid);
  if (record.signal == SIGABRT) records.take_up_message(record);
  saved->lacks_function = true;
  record.saved = saved;
  records.close(record);
  return true;
}

}  // namespace

reader hookcheck_reader() {
  return {&own_report, {"hookcheck: crash[", "hookcheck: error["}, "", read};
}

}  // namespace triage
