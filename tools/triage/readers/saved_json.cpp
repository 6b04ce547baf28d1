// A crash or a violation in the JSON of the handler, the guard or `triage` itself.
#include <nlohmann/json.hpp>

#include "../json_scanner.hpp"
#include "../reader.hpp"
#include "../violations.hpp"

namespace triage {
namespace {

using nlohmann::json;
using strings = std::vector<std::string>;

/// What a line break has done to the text, as the first few show.
struct wrapping {
  wrapping(string_view text, string_view tag) {
    std::size_t first_width = 0;
    take_until(text, "\n");
    for (int lines = 0; lines < 4 && !text.empty(); ++lines) {
      const string_view line = take_until(text, "\n");
      cursor marks{{line.data() - 1, line.size() + 1}, tag};
      marks.peek();
      margin = std::min(margin, static_cast<std::size_t>(marks.position() - line.data()));
      if (lines == 0) first_width = line.size();
      is_between_words =
          is_between_words || (!text.empty() && line.size() != first_width && line.size() < 200);
    }
  }

  bool is_between_words = false;           ///< as in a mail, and not at a fixed column
  std::size_t margin = string_view::npos;  ///< the width of the marks before a line
};

/// The place of the next part of this process's output, if `rest` starts with another's tag.
string_view behind_other_ranks(string_view rest, string_view tag) {
  if (tag.size() < 10 || rest[0] != '[' || starts_with(rest, tag)) return rest;
  const origin other = tag_at(rest);
  if (!other.has_long_tag || other.start != rest.data()) return rest;
  return after(rest, std::min(rest.find(tag), rest.size()));
}

/// The object at `in`, less line breaks and the marks behind them. Of one that is cut off or mixed
/// with other output, its first members.
json take_object(cursor& in, string_view tag, bool& is_whole) {
  json object = json::object();
  string_view rest = in.rest();
  const wrapping breaks{rest, tag};
  json_scanner scanner;
  std::size_t member = 1;  // where the one that is being read starts
  for (auto now = json_scanner::state::open; now == json_scanner::state::open;) {
    if (rest.empty() || (!scanner.text().empty() && starts_with(rest, report_start))) break;
    if ((rest = behind_other_ranks(rest, tag)).empty()) break;
    const char letter = rest[0];
    if (letter == '\n' || (tag.size() > 9 && starts_with(rest, tag))) {
      cursor behind{rest, tag};
      behind.peek();
      const bool had_space = breaks.is_between_words
                                 ? scanner.text().back() != ' '
                                 : rest.size() - behind.rest().size() - 1 > breaks.margin;
      if (letter == '\n' && had_space && scanner.is_in_string() && !scanner.is_behind_backslash())
        now = scanner.take(' ');
      rest = behind.rest();
      continue;
    }
    rest.remove_prefix(1);
    if (letter == '\0' || letter == '\r') continue;
    now = scanner.take(letter);
    if (!scanner.has_ended_member()) continue;
    const std::string& text = scanner.text();
    const json parsed =
        json::parse("{" + text.substr(member, text.size() - 1 - member) + "}", nullptr, false);
    if (!parsed.is_object() || parsed.contains("schema")) break;
    object.insert(parsed.begin(), parsed.end());
    in.take_to(rest.data());
    member = text.size();
    is_whole = now == json_scanner::state::whole;
  }
  // That member only says again what `frames` has said.
  const text last = after(scanner.text(), member).substr(0, 11);
  is_whole = is_whole || (object.contains("frames") && starts_with("\"backtrace\"", last));
  return object;
}

template <class T>
T member(const json& from, const char* key) {
  return from.contains(key) && !from.at(key).is_null() ? from.at(key).get<T>() : T{};
}

/// Release 0.1 has frames only as "object(function+0x1a)[0x4011b4] at source".
log_frame frame_in(const std::string& words) {
  cursor in{words};
  return take_frame(in);
}

std::vector<log_frame> frames_in(const json& from, const char* key) {
  std::vector<log_frame> frames;
  for (const json& each : member<json::array_t>(from, key)) {
    const auto words = [&](const char* name) { return member<std::string>(each, name); };
    if (frames.size() == most_frames) break;
    frames.push_back(each.is_string()
                         ? frame_in(each)
                         : log_frame{words("object"), words("function"), words("source"),
                                     cursor{after(words("address"), 2)}.take_number(16).value_or(0),
                                     member<std::uint64_t>(each, "object_offset"),
                                     member<std::uint64_t>(each, "function_offset"),
                                     words("build_id"), member<bool>(each, "return_address"),
                                     member<bool>(each, "inlined")});
  }
  return frames;
}

origin process_in(const json& report, origin process) {
  process.pid = member<std::int32_t>(report, "pid");
  if (report.value("rank", json{}).is_number_unsigned())
    process.rank = member<std::int32_t>(report, "rank");
  return process;
}

/// Null if it is of a kind that this release does not know.
std::shared_ptr<saved_violation> violation_in(const json& found) {
  auto saved = violation_named(member<std::string>(found, "id"));
  if (saved == nullptr) return nullptr;
  const auto kept = [&](const std::string& words) { return copy(saved->memory, words); };
  const auto line = [&](const char* key) { return kept(member<std::string>(found, key)); };
  violation& it = saved->it;
  const json block = member<json>(found, "block");
  text digits = after(kept(member<std::string>(block, "address")), 2);
  it.block = take_number(digits, 16);
  it.size = member<std::size_t>(block, "size");
  it.alignment = member<std::size_t>(block, "alignment");
  it.offset = member<std::ptrdiff_t>(found, "offset");
  it.summary = line("summary");
  it.damage_words = line("damage");
  it.call_words = line("call");
  it.circumstance = line("found");
  it.watch = line("watch");
  it.next = command(line("next"));
  for (const auto& [key, stack] : labelled_stacks(it)) {
    for (const log_frame& each : frames_in(member<json>(found, "stacks"), key))
      saved->add(stack->frames, each.as<text>());
  }
  const origin process = process_in(found, {});
  saved->host.name = line("host");
  saved->host.pid = process.pid;
  saved->host.rank = process.rank;
  return saved;
}

std::shared_ptr<saved_crash> verdict_in(const json& crash, bool is_whole) {
  const std::string name = member<std::string>(crash, "verdict");
  verdict_kind kind{};
  if (cursor in{name}; !take_verdict_kind(in, kind)) return nullptr;
  auto saved = std::make_shared<saved_crash>();
  const auto line = [&](const char* key) {
    return copy(saved->memory, member<std::string>(crash, key));
  };
  const auto lines = [&](const char* key) {
    list<text> all;
    for (const std::string& each : member<strings>(crash, key))
      all.push(saved->memory, copy(saved->memory, each));
    return all;
  };
  verdict& made = saved->made;
  made.kind = kind;
  made.cause = line("cause");
  made.layer = line("layer");
  made.function = line("function");
  made.summary = line("summary");
  made.fault = line("fault");
  made.evidence = lines("evidence");
  made.bystanders = lines("bystanders");
  made.missing = lines("missing");
  for (const text step : lines("next")) made.next.push(saved->memory, command(step));
  if (!is_whole) made.missing.push(saved->memory, "the end of the saved report, which is cut off");
  saved->count = std::max<std::uint64_t>(member<std::uint32_t>(crash, "count"), 1);
  saved->cut_short = member<std::uint32_t>(crash, "cut_short");
  saved->ranks = member<std::vector<std::uint64_t>>(crash, "ranks");
  return saved;
}

bool read_saved_crash(const json& crash, bool is_whole, const origin& from,
                      assembler& records) try {
  const auto saved = verdict_in(crash, is_whole);
  if (saved == nullptr) return false;
  const std::string signal = member<std::string>(crash, "signal");
  auto frames = frames_in(crash, crash.contains("backtrace") ? "backtrace" : "frames");
  auto damage = member<strings>(crash, "guard");
  // Before release 0.3 a crash had its violation only as rows.
  const origin process = process_in(crash, from);
  auto violated = crash.value("violation", json{}).is_object()
                      ? violation_in(crash.at("violation"))
                      : violation_in_rows(damage, process.rank, process.pid);
  if (violated != nullptr) violated->has_all_stacks = crash.contains("stacks");
  crash_record& record = records.open(own_report, process);
  cursor name{signal};
  record.signal = take_signal_name(name);
  if (record.signal == SIGABRT) records.take_up_message(record);
  record.saved = saved;
  record.frames = std::move(frames);
  record.damage = std::move(damage);
  record.violated = std::move(violated);
  record.is_whole = true;
  record.is_stack_overflow = crash.value("stack_overflow", json{}) == true;
  // Of all that involves a hook, only a warning has neither a signal nor a frame.
  if (saved->made.kind == verdict_kind::hook_layer && signal.empty() && record.frames.empty())
    record.message = message_kind::hook_warning;
  records.close(record);
  return true;
} catch (const json::exception&) {
  return false;
}

bool read(cursor& in, const origin& from, assembler& records) {
  const bool is_violation = in.take("\"violations\":[");
  if (in.peek() != '{') return false;
  bool is_whole = false;
  const json found = take_object(in, from.tag.empty() ? from.line_tag : from.tag, is_whole);
  if (is_violation ? read_saved_violation(found, from, records)
                   : read_saved_crash(found, is_whole, from, records))
    return true;
  // Without these it is someone else's JSON.
  if (found.contains("summary") && found.contains(is_violation ? "stacks" : "bystanders"))
    records.note_unreadable();
  return false;
}

}  // namespace

bool read_saved_violation(const json& found, const origin& from, assembler& records) try {
  const std::string headline = "error[" + member<std::string>(found, "id") + "]";
  const std::string words = "hookcheck: " + headline;
  cursor in{words};
  const abort_message* said = take_message(in, abort_messages());
  auto violated = violation_in(found);
  if (said == nullptr || violated == nullptr) return false;
  strings rows{headline + ": " + member<std::string>(found, "summary")};
  for (const char* key : {"found", "damage"}) {
    if (const auto value = member<std::string>(found, key); !value.empty())
      rows.push_back(key + (": " + value));
  }
  violated->has_all_stacks = true;
  crash_record& record = records.open(own_report, process_in(found, from));
  set_message(record, *said);
  record.damage = std::move(rows);
  record.violated = std::move(violated);
  records.close(record);
  return true;
} catch (const json::exception&) {
  return false;
}

// The first key as we write it, and as `jq -S` and the like leave it.
reader saved_json_reader() {
  return {&own_report,
          {"\"violations\":[", "{\"verdict\":", "{\"backtrace\":", "{\"bystanders\":"},
          "",
          read};
}

}  // namespace triage
