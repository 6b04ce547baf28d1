#include "reader.hpp"

#include <algorithm>
#include <hookcheck/detail/layers/known.hpp>
#include <hookcheck/detail/render/escape.hpp>
#include <hookcheck/detail/stack/names.hpp>

namespace triage {

namespace {

bool is_name_letter(char letter) {
  return is_alphabetic(letter) || is_digit(letter) || letter == '_';
}

/// Tools spell a template's arguments differently, and quote marks cannot be told from their `>`.
std::string without_template_arguments(std::string name) {
  const std::size_t open = name.find('<');
  if (open == std::string::npos || name.rfind("operator", open) != std::string::npos) return name;
  const std::size_t last = name.rfind("::");
  const bool has_member = last != std::string::npos && last > open &&
                          name.find_first_of("<,*&", last) == std::string::npos;
  return name.substr(0, open) + "<>" + (has_member ? name.substr(last) : "");
}

}  // namespace

int take_signal_name(cursor& in) {
  static constexpr std::pair<string_view, int> names[] = {
      {"SIGSEGV|Segmentation fault", SIGSEGV},
      {"SIGABRT|Aborted", SIGABRT},
      {"SIGBUS|Bus error", SIGBUS},
      {"SIGILL|Illegal instruction", SIGILL},
      {"SIGFPE|Floating point exception|Floating-point exception", SIGFPE},
      {"SIG", SIGTERM}};
  for (auto [spellings, number] : names) {
    while (!spellings.empty()) {
      if (in.take(take_until(spellings, "|"))) return number;
    }
  }
  return 0;
}

int take_signal_number(cursor& in) {
  const std::uint64_t number = in.take_number().value_or(0);
  return number < 65 ? static_cast<int>(number) : 0;
}

std::optional<std::uint64_t> take_address(cursor& in, string_view then) {
  cursor ahead = in;
  if (!ahead.take("0x")) return std::nullopt;
  const auto value = ahead.take_number(16);
  if (!value || !ahead.take(then)) return std::nullopt;
  in = ahead;
  return value;
}

std::string tidy_name(string_view raw) {
  if (std::all_of(raw.begin(), raw.end(), is_non_space)) return std::string{raw};
  std::string name;
  while (!raw.empty()) {
    const bool is_ascii = static_cast<unsigned char>(raw[0]) < 0x80;
    const character next =
        is_ascii ? character{static_cast<unsigned char>(raw[0]), 1} : first_character(raw);
    // Soft hyphens, spaces of no width and replacement marks come from archives and editors.
    const bool is_mark =
        next.code == 0xad || next.code == 0x200b || next.code == 0xfeff || next.code == 0xfffd;
    if (next.size != 0 && next.code != ' ' && !is_mark) name.append(raw.data(), next.size);
    raw.remove_prefix(std::max<std::size_t>(next.size, 1));
  }
  return name;
}

std::string tidy_path(std::string raw) {
  const std::size_t name = raw.rfind('/') + 1;
  const auto is_odd = [](char letter) { return !is_non_space(letter); };
  if (std::none_of(raw.begin() + static_cast<std::ptrdiff_t>(name), raw.end(), is_odd)) return raw;
  return raw.substr(0, name) + tidy_name(string_view{raw}.substr(name));
}

std::string tidy_symbol(string_view raw) {
  std::string name = tidy_name(raw);
  if (name.rfind("_Z", 0) == 0) {
    // An arena never gives memory back, and making one is a system call.
    static std::optional<arena> memory;
    static unsigned uses = 0;
    if (uses++ % 1024 == 0) memory.emplace();
    return std::string{readable_name(*memory, name)};
  }
  for (const string_view spaced : {"operator new", "operator delete", "(anonymous namespace)"}) {
    if (name.find(spaced[0] == '(' ? "(anon" : "operator") == std::string::npos) continue;
    const std::string joined = tidy_name(spaced);
    if (const std::size_t at = name.find(joined); at != std::string::npos)
      name.replace(at, joined.size(), spaced);
  }
  return name;
}

std::optional<log_frame> take_symbol_line(cursor& in) {
  cursor ahead = in;
  auto object = ahead.take_until("([]:<#,", 8);
  if (!object) return std::nullopt;
  log_frame one;
  if (ahead.take("(")) {
    std::string symbol = ahead.take_until("+-()").value_or("");
    while (symbol.size() < longest_name && ahead.take("(anonymous namespace)"))
      symbol += "(anonymous namespace)" + ahead.take_until("+-()").value_or("");
    const bool is_before = ahead.take("-");
    ahead.take("+");
    const auto offset = take_address(ahead, ")");
    if (!offset && !ahead.take(")")) return std::nullopt;
    one.function = tidy_symbol(symbol);
    if (!is_before) (one.function.empty() ? one.in_object : one.in_function) = offset.value_or(0);
  }
  // The log may end within the address.
  const bool is_cut =
      !one.function.empty() && ahead.is_near_end(24) && !cursor{ahead}.seek("]", 24);
  if (!is_cut && !ahead.take("[")) return std::nullopt;
  const auto instruction =
      is_cut || ahead.take("(nil)]") ? std::optional<std::uint64_t>{0} : take_address(ahead, "]");
  if (!instruction) return std::nullopt;
  one.object = tidy_path(std::move(*object));
  one.instruction = *instruction;
  // A program that is not position-independent lies where its file says, and glibc gives no offset.
  constexpr std::uint64_t lowest_moved = std::uint64_t{1} << 31;
  if (one.in_object == 0 && one.instruction < lowest_moved && !one.object.empty() &&
      one.object.find(".so") == std::string::npos)
    one.in_object = one.instruction;
  in = ahead;
  return one;
}

std::optional<std::string> take_function(cursor& in) {
  if (in.take("???") || in.take("??")) return "";
  cursor ahead = in;
  cursor word_start = in;
  std::string name;
  std::size_t before_word = 0;
  bool has_template = false;
  for (unsigned gaps = 0;;) {
    if (ahead.is_after_gap() && !name.empty()) {
      word_start = ahead;
      before_word = name.size();
      if (++gaps > (has_template ? 24 : 6)) return std::nullopt;
    }
    if (ahead.take("(anonymous namespace)")) name += "(anonymous namespace)";
    const char letter = ahead.peek();
    if (letter == '(' || name.size() > longest_name) break;
    if (letter == 0 || (letter == '#' && ahead.is_after_gap())) return std::nullopt;
    if (is_name_letter(letter)) {
      ahead.copy_run(name, [](char next) { return !is_name_letter(next); });
      continue;
    }
    has_template = has_template || letter == '<' || letter == '{';
    if (!has_template && (letter == ';' || letter == ',' || letter == '"')) return std::nullopt;
    ahead.copy_letter(name);
    if (letter != '/' && (letter != ':' || !is_digit(ahead.peek()))) continue;
    name.resize(before_word);  // this word is a file
    ahead = word_start;
    while (!name.empty() && (name.back() == '.' || name.back() == ' ')) name.pop_back();
    break;
  }
  name = tidy_symbol(name);
  if (name.empty() || (!is_name_letter(name[0]) && name[0] != '(')) return std::nullopt;
  in = ahead;
  return without_template_arguments(
      name.rfind("void", 0) == 0 && name.find('<') != std::string::npos ? name.substr(4) : name);
}

bool skip_parentheses(cursor& in) {
  constexpr std::size_t longest = 2000;
  constexpr std::size_t deepest = 8;
  cursor ahead = in;
  if (!ahead.take("(")) return false;
  bool is_quoted = false;
  for (std::size_t depth = 1, count = 0; depth != 0; ahead.step(), ++count) {
    const char letter = ahead.peek();
    if (letter == 0 || count == longest || depth > deepest ||
        (letter == '#' && ahead.is_after_gap() && !is_quoted))
      return false;
    if (letter == '\\') {
      ahead.step();
      ahead.peek();
    }
    is_quoted = is_quoted != (letter == '"');
    if (!is_quoted && letter == '(') ++depth;
    if (!is_quoted && letter == ')') --depth;
  }
  in = ahead;
  return true;
}

std::optional<std::string> take_source(cursor& in) {
  cursor ahead = in;
  const auto file = ahead.take_until(":#()[", 8);
  const auto line = file && ahead.take(":") ? ahead.take_number(10, true) : std::nullopt;
  if (!line) return std::nullopt;
  in = ahead;
  return file->empty() || (*file)[0] == '?' ? "" : tidy_path(*file) + ":" + std::to_string(*line);
}

void set_message(crash_record& record, const abort_message& said) {
  record.message = said.kind;
  record.speaker = said.speaker;
  record.words = said.words;
}

std::vector<abort_message> layers_messages(string_view crash_signs::*sort, message_kind kind) {
  std::vector<abort_message> all;
  for_each_message(sort, [&](const layer& speaker, string_view words) {
    all.push_back({kind, &speaker, words});
  });
  return all;
}

const std::vector<abort_message>& abort_messages() {
  static const std::vector<abort_message> all = [] {
    auto known = layers_messages(&crash_signs::diagnostics, message_kind::diagnostic);
    for (const string_view words :
         {"*** stack smashing detected ***", "*** buffer overflow detected ***",
          "terminate called after throwing an instance"})
      known.push_back({message_kind::other, nullptr, words});
    return known;
  }();
  return all;
}

const abort_message* take_message(cursor& in, const std::vector<abort_message>& known) {
  for (const abort_message& each : known) {
    if (in.take(each.words)) return &each;
  }
  return nullptr;
}

const abort_message* take_checkers_report(cursor& in) {
  static const auto known = layers_messages(&crash_signs::reports, message_kind::diagnostic);
  return take_message(in, known);
}

}  // namespace triage
