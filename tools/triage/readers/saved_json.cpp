// A crash in the JSON of the handler, or of `triage` itself.
#include <nlohmann/json.hpp>

#include "../json_nesting.hpp"
#include "../reader.hpp"

namespace triage {
namespace {

using nlohmann::json;
using strings = std::vector<std::string>;

constexpr producer own_json{"hookcheck", passes_signal_on | sees_overflow | marks_handlers};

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

/// The object at `in`, less line breaks and the marks behind them. Of one that is cut off or mixed
/// with other output, its first members.
json take_object(cursor& in, string_view tag, bool& is_whole) {
  json object = json::object();
  std::string member;
  string_view rest = in.rest();
  const wrapping breaks{rest, tag};
  json_nesting nesting;
  do {
    const char letter = rest[0];
    if (letter == '\n' || (tag.size() > 9 && starts_with(rest, tag))) {
      cursor behind{rest, tag};
      behind.peek();
      const bool had_space = breaks.is_between_words
                                 ? member.back() != ' '
                                 : rest.size() - behind.rest().size() - 1 > breaks.margin;
      if (letter == '\n' && had_space && nesting.in_string && !nesting.escaped) member += ' ';
      rest = behind.rest();
      continue;
    }
    rest.remove_prefix(1);
    if (letter == '\0' || letter == '\r') continue;
    nesting.take(letter);
    member += letter;
    if (nesting.depth != 0 && (letter != ',' || nesting.depth != 1 || nesting.in_string)) continue;
    member.back() = '}';
    const json parsed = json::parse(member, nullptr, false);
    if (!parsed.is_object() || parsed.contains("schema")) break;
    object.insert(parsed.begin(), parsed.end());
    in.take_to(rest.data());
    member = "{";
    is_whole = nesting.depth == 0;
  } while (!rest.empty() && nesting.depth > 0 && nesting.depth < 8 &&
           !starts_with(rest, "{\"schema\":"));
  // That member only says again what `frames` has said.
  is_whole = is_whole ||
             (object.contains("frames") &&
              same(member.substr(0, 12), string_view{"{\"backtrace\""}.substr(0, member.size())));
  return object;
}

template <class T>
T member(const json& from, const char* key) {
  return from.contains(key) && !from.at(key).is_null() ? from.at(key).get<T>() : T{};
}

/// Release 0.1 has frames only as "object(function+0x1a)[0x4011b4] at source".
log_frame parse_frame(std::string words) {
  log_frame one;
  const auto cut_at = [&](std::size_t at) {
    std::string tail = at == std::string::npos ? "" : words.substr(at);
    words.resize(words.size() - tail.size());
    return tail;
  };
  const auto number_in = [](const std::string& tail) {
    return cursor{after(tail, 3)}.take_number(16).value_or(0);
  };
  if (const std::size_t at = words.rfind(" at "); at != std::string::npos && is_digit(words.back()))
    one.source = cut_at(at).substr(4);
  one.instruction = number_in(cut_at(words.rfind("[0x")));
  const std::uint64_t offset = number_in(cut_at(words.rfind("+0x")));
  if (offset == 0 && !words.empty() && words.back() == ')') words.pop_back();
  one.function = after(cut_at(words.find('(')), 1);
  (one.function.empty() ? one.in_object : one.in_function) = offset;
  one.object = words;
  return one;
}

std::vector<log_frame> frames_of(const json& crash) {
  std::vector<log_frame> frames;
  for (const json& each : member<json::array_t>(crash, "backtrace")) {
    frames.push_back(
        {member<std::string>(each, "object"), member<std::string>(each, "function"),
         member<std::string>(each, "source"),
         cursor{after(member<std::string>(each, "address"), 2)}.take_number(16).value_or(0),
         member<std::uint64_t>(each, "object_offset"),
         member<std::uint64_t>(each, "function_offset")});
  }
  if (frames.empty()) {
    for (const std::string& words : member<strings>(crash, "frames"))
      frames.push_back(parse_frame(words));
  }
  frames.resize(std::min(frames.size(), most_frames));
  return frames;
}

std::shared_ptr<saved_crash> verdict_in(const json& crash, bool is_whole) {
  const auto* kind = std::find_if(
      std::begin(verdict_kinds), std::end(verdict_kinds),
      [&](verdict_kind each) { return name_of(each) == member<std::string>(crash, "verdict"); });
  if (kind == std::end(verdict_kinds)) return nullptr;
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
  saved->made = {*kind,         line("layer"),     line("function"),    line("summary"),
                 line("fault"), lines("evidence"), lines("bystanders"), lines("missing"),
                 lines("next")};
  if (!is_whole)
    saved->made.missing.push(saved->memory, "the end of the saved report, which is cut off");
  saved->count = std::max<std::uint64_t>(member<std::uint32_t>(crash, "count"), 1);
  saved->cut_short = member<std::uint32_t>(crash, "cut_short");
  saved->ranks = member<std::vector<std::uint64_t>>(crash, "ranks");
  return saved;
}

bool read(cursor& in, const origin& from, assembler& records) try {
  bool is_whole = false;
  const json crash = take_object(in, from.tag.empty() ? from.line_tag : from.tag, is_whole);
  const auto saved = verdict_in(crash, is_whole);
  if (saved == nullptr) return false;
  const std::string signal = member<std::string>(crash, "signal");
  auto frames = frames_of(crash);
  auto damage = member<strings>(crash, "guard");
  origin process = from;
  process.pid = member<std::int32_t>(crash, "pid");
  if (crash.value("rank", json{}).is_number_unsigned())
    process.rank = member<std::int32_t>(crash, "rank");

  crash_record& record = records.open(own_json, process);
  if (cursor name{signal}; !signal.empty()) records.set_signal(record, take_signal_name(name));
  record.saved = saved;
  record.frames = std::move(frames);
  record.damage = std::move(damage);
  record.is_whole = true;
  record.is_stack_overflow = crash.value("stack_overflow", json{}) == true;
  // Of all that involves a hook, only a warning has neither a signal nor a frame.
  if (saved->made.kind == verdict_kind::hook_layer && signal.empty() && record.frames.empty())
    record.message = message_kind::hook_warning;
  records.close(record);
  return true;
} catch (const json::exception&) {
  return false;  // someone else's JSON
}

}  // namespace

// The first key as we write it, and as `jq -S` and the like leave it.
reader saved_json_reader() {
  return {&own_json, {"{\"verdict\":", "{\"backtrace\":", "{\"bystanders\":"}, "", read};
}

}  // namespace triage
