#include "frame_text.hpp"

#include <cstring>

#include "reader.hpp"

namespace triage {
namespace {

constexpr std::size_t longest_text = 12000;  // of a name, and of its parameters
constexpr std::size_t npos = std::string::npos;

[[gnu::always_inline]] inline bool is_one_of(char letter, const char* letters) {
  while (*letters != 0 && *letters != letter) ++letters;
  return *letters != 0;
}

bool has_text(const std::string& whole, const char* part) {
  return std::strstr(whole.c_str(), part) != nullptr;
}

bool is_name_letter(char letter) {
  return is_alphabetic(letter) || is_digit(letter) || is_one_of(letter, "_~.!$");
}

bool is_library(const std::string& path) { return path.find(".so", path.rfind('/') + 1) != npos; }

/// The initial of "at", "in" or "from"; else 0.
char take_link(cursor& in) {
  cursor ahead = in;
  const char initial = ahead.peek();
  if (!ahead.take_any({"at", "in", "from"}) || !ahead.is_after_gap()) return 0;
  return in = ahead, initial;
}

bool sees_path(cursor in) {
  const char* const first = (in.peek(), in.position());
  while (!in.take_run([](char letter) {
              return letter == '(' || letter == '<' || letter == '@';
            }).empty() &&
         !in.is_after_gap())
    continue;
  const string_view word{first,
                         static_cast<std::size_t>(std::max(first, in.end_of_taken()) - first)};
  const std::size_t colon = word.find(':');
  return (word.find('/') != npos && word.find("operator") == npos) || word.find(".so") != npos ||
         (colon < word.size() - 1 && word[colon + 1] != ':' && !word.empty() &&
          (colon == 0 || word.find_first_of(".?") < colon));
}

/// Whether what comes behind a gap is no more of a name.
bool ends_name(cursor in) {
  if (is_one_of(in.peek(), "#@[") || in.sees("0x") || sees_path(in)) return true;
  return take_link(in) != 0 ? take_link(in) == 0 : take_signal_name(in) != 0;
}

/// Passes "(...)", with all that is nested in it.
bool skip_parentheses(cursor& in) {
  cursor ahead = in;
  if (!ahead.take("(")) return false;
  bool is_quoted = false;
  for (std::size_t depth = 1, count = 0; depth != 0; ahead.step(), ++count) {
    const char letter = ahead.peek();
    if (letter == 0 || count == longest_text || depth > 8 ||
        (letter == '#' && ahead.is_after_gap() && !is_quoted))
      return false;
    if (letter == '\\') ahead.step(), ahead.peek();
    is_quoted = is_quoted != (letter == '"');
    if (!is_quoted && letter == '(') ++depth;
    if (!is_quoted && letter == ')') --depth;
  }
  return in = ahead, true;
}

/// "<>::member". Tools spell the arguments differently, and their `>` is a gap like a quote mark.
std::string take_template(cursor& in) {
  std::string member;
  for (std::size_t count = 0; count < longest_text && in.peek() != 0; ++count) {
    const bool has_gap = in.is_after_gap();
    if (in.sees("+0") || in.peek() == ')' || (has_gap && ends_name(in))) break;
    if (cursor behind = in; skip_parentheses(behind)) {
      behind.take("const");
      const bool is_inner = in.sees("(*)") || is_one_of(behind.peek(), ",&*{}") ||
                            behind.sees("::") ||
                            (is_digit(behind.peek()) && !behind.is_after_gap());
      if (!is_inner) break;
      in = behind;
    } else if (in.take("::")) {
      member = has_gap ? "::" : "";
    } else {
      if (!is_name_letter(in.peek()) || member.size() > longest_name) member.clear();
      if (!member.empty()) member += in.peek();
      in.step();
    }
  }
  return "<>" + member;
}

/// Up to its parameters. It is longer than a word only if the rest of a frame comes behind that.
std::optional<std::string> take_function(cursor& in, unsigned most_gaps) {
  if (in.take_any({"???", "??", "?", "n/a", "(unknown)", "<unknown", "unknown function"}))
    return "";
  if (is_digit(in.peek()) || !(is_name_letter(in.peek()) || in.sees("(anon"))) return std::nullopt;
  std::string name;
  std::optional<std::pair<cursor, std::size_t>> first_word;
  cursor ahead = in;
  for (unsigned count = 0, gaps = 0;; ++count) {
    const bool has_gap = !name.empty() && ahead.is_after_gap();
    if (has_gap && !first_word) first_word = {ahead, name.size()};
    if (has_gap && ends_name(ahead)) break;
    const char letter = ahead.peek();
    const bool is_operator = name.size() >= 8 && name.compare(name.size() - 8, 8, "operator") == 0;
    if (const char* part = ahead.take_any({"::", "(anonymous namespace)", "[]", "@@", "@GLIBC",
                                           "[abi:cxx11]", "'lambda'", "{lambda"})) {
      name += part;
    } else if (is_operator && !is_name_letter(letter)) {
      name += ahead.take("()") ? "()" : ahead.take_run([](char next) { return next == '('; });
      break;
    } else if (letter == '<' && most_gaps != 0) {
      for (const string_view type : {"void", "int ", "bool ", "double ", "auto "})
        name.erase(0, starts_with(name, type) ? type.size() : 0);
      name += take_template(ahead);
      break;
    } else if (is_name_letter(letter) && count < longest_text / 64 &&
               (!has_gap || gaps++ < most_gaps)) {
      ahead.copy_run(name, [](char next) { return !is_name_letter(next); });
    } else {
      if (first_word && !is_one_of(letter, "()+-[@"))
        ahead = first_word->first, name.resize(first_word->second);
      break;
    }
  }
  in = ahead;
  return tidy_symbol(name).substr(0, longest_name);
}

/// "+0x1a", " + 0x1a" or "+26".
std::optional<std::uint64_t> take_offset(cursor& in) {
  cursor ahead = in;
  if (!ahead.take("+")) return std::nullopt;
  // Only what follows shows that digits behind a gap are its own.
  if (cursor broken = ahead; const auto whole = take_address(broken, "")) {
    if (broken.sees("[0x") || is_one_of(broken.peek(), ")]")) return in = broken, whole;
  }
  const auto offset = ahead.take("0x") ? ahead.take_hex(0) : ahead.take_number(10, true);
  if (offset) in = ahead;
  return offset;
}

/// An object or a source line, in brackets or not. Without them it ends with ".so" or its line.
bool take_place(cursor& in, frame_text& one, bool may_be_object) {
  cursor ahead = in;
  const char* const opener = ahead.take_any({"\"", "[(", "(in ", "(", "["});
  const char bracket = opener == nullptr ? '\0' : opener[0];
  const auto is_stop = [=](char letter) {
    return !is_alphabetic(letter) && !is_digit(letter) &&
           is_one_of(letter, bracket == '"' ? "\"" : "()[]\":,#@=<");
  };
  std::string path;
  std::optional<std::pair<cursor, std::size_t>> first_word;
  for (int gaps = 0; ahead.peek() != 0 && path.size() < longest_name;) {
    const bool has_gap = !path.empty() && ahead.is_after_gap();
    if (has_gap && !first_word) first_word = {ahead, path.size()};
    if (is_stop(ahead.peek()) || ahead.sees("+0") || (has_gap && ++gaps > 8) ||
        (has_gap && bracket == 0 && is_library(tidy_name(path)) && ahead.peek() != '.' &&
         path.back() != '.'))
      break;
    ahead.copy_run(path, [&](char letter) { return letter == '+' || is_stop(letter); });
  }
  path = tidy_path(std::move(path));
  const bool is_unknown = path.empty() || path[0] == '?' || path[0] == '[';
  std::optional<std::uint64_t> line;
  if (cursor behind = ahead; bracket != '[' && behind.take_any({":", "\", line"}) &&
                             (is_unknown || path.find('.') != npos)) {
    line = is_unknown && behind.take_any({"?", "-1"}) ? 0 : behind.take_number(10, true);
    if (line) ahead = behind;
    if (line && !behind.is_after_gap() && behind.take(":") && behind.take_number(10, true))
      ahead = behind;
  }
  const auto offset = line ? std::nullopt : take_offset(ahead);
  if (bracket != 0 && !ahead.take_any({")", "]", "\""}) && !(line && bracket == '"')) return false;
  if (line && !is_library(path)) {
    if (!one.source.empty()) return false;
    if (!is_unknown) one.source = tidy_name(path) + ":" + std::to_string(*line);
  } else {
    if (!one.object.empty() || (!may_be_object && bracket == 0 && !line)) return false;
    if (!offset && !is_library(path) && bracket != '"' && !(bracket == '[' && opener[1] == '(')) {
      if (first_word && bracket == 0)
        ahead = first_word->first, path.resize(std::min(path.size(), first_word->second));
      if (path.find('/') == npos) return false;
    }
    if (!is_unknown) one.object = std::move(path);
    one.in_object = offset.value_or(0);
  }
  return in = ahead, one.has_place = true;
}

/// The function with all that belongs to it. Behind its object, only an offset shows that it is
/// one.
bool take_call(cursor& in, frame_text& one, bool needs_offset, unsigned most_gaps) {
  cursor ahead = in;
  const bool is_enclosed = !ahead.sees("(un") && !ahead.sees("(anon") && ahead.take("(");
  if (cursor signal = ahead; take_signal_name(signal) != 0) return false;
  auto name = ahead.sees("+0x") ? "" : take_function(ahead, most_gaps);
  if (!name) return false;
  bool has_parameters = false;
  bool is_spaced = false;
  for (cursor behind = ahead; most_gaps != 0; ahead = behind) {
    if (frame_text probe; behind.peek() == '(' && !behind.sees("(ip:")) {
      if (cursor place = behind; take_place(place, probe, false)) break;
      is_spaced = behind.is_after_gap();
      if (!skip_parentheses(behind)) break;
      has_parameters = true;
    } else if (has_parameters && behind.take("::")) {
      behind.take_run([](char letter) { return letter == '('; });
    } else if (!behind.take_any({"const", "<null", "#1}", "#2}", "#3}"}) &&
               !(behind.take("[clone") && behind.seek("]", 40))) {
      break;
    }
  }
  const auto offset = take_offset(ahead);
  if (is_enclosed ? !ahead.take(")") : needs_offset && !offset) return false;
  if (offset) (name->empty() ? one.in_object : one.in_function) = *offset;
  one.function = std::move(*name);
  one.has_parameters = has_parameters;
  one.is_gdbs = is_spaced;
  return in = ahead, one.has_name = true;
}

/// A library's name that may be wrapped, with an address behind it.
bool sees_broken_library(cursor in) {
  frame_text one;
  return in.sees("lib") && take_place(in, one, true) && is_library(one.object) && in.sees("0x");
}

/// "libc.so.6`free + 31". A backtick before a gap may also be Markdown's.
bool take_qualified_call(cursor& in, frame_text& one) {
  cursor ahead = in;
  const auto object = ahead.take_until("`([:#@<", 1);
  if (!object || object->empty() || !ahead.take("`")) return false;
  frame_text named = one;
  const bool has_gap = ahead.is_after_gap();
  ahead.take("::");  // before a function of C in a file of C++
  if (!take_call(ahead, named, false, 4)) return false;
  if (cursor behind = ahead;
      has_gap && !named.has_parameters && !is_library(*object) && take_link(behind) == 0)
    return false;
  one = std::move(named);
  if (starts_with(one.function, "___lldb_unnamed")) one.function.clear();
  one.object = tidy_name(*object);
  return in = ahead, one.has_place = true;
}

}  // namespace

frame_text take_frame(cursor& in, bool may_be_broken) {
  frame_text one;
  if (in.take("<signal handler called")) {
    one.function = "__restore_rt";
    one.has_name = one.has_place = one.is_gdbs = true;
    return one;
  }
  if (auto line =
          in.sees("0x") || in.sees("0000") ? std::nullopt : take_symbol_line(in, may_be_broken)) {
    static_cast<log_frame&>(one) = std::move(*line);
    one.has_address = one.has_name = true;
    one.has_place = !one.object.empty();
  }
  bool awaits_name = false;  // as behind "libc.so.6 0x7f51b91ff700"
  for (int parts = 0; parts < 8; ++parts) {
    cursor ahead = in;
    if (one.has_name &&
        (ahead.peek() == '#' || (one.has_place && is_digit(ahead.peek()) && one.has_address)))
      break;
    if (!one.has_name && parts != 0) ahead.take_any({",", ":"});
    const bool is_joined = one.has_name && !ahead.is_after_gap() && ahead.take("@");
    const char link = is_joined ? 'a' : parts == 0 && !one.has_name ? '\0' : take_link(ahead);
    if (parts == 0 && (ahead.sees("Object \"") || ahead.sees("Source \"")))
      ahead.take_any({"Object", "Source"});
    const bool is_path =
        sees_path(ahead) || (parts == 0 && may_be_broken && sees_broken_library(ahead));
    const char* opener =
        one.has_address ? nullptr : ahead.take_any({"0x", "[0x", "(ip: 0x", "pc 00"});
    if (parts == 0 && !one.has_address && ahead.sees("0000")) opener = "0";
    if (opener != nullptr) {
      awaits_name =
          may_be_broken && parts == 1 && opener[0] == '0' && link == 0 && is_library(one.object);
      one.instruction = ahead.take_hex(opener[0] == 'p' ? 0 : 12).value_or(0);
      one.has_address = true;
      one.has_place = one.has_place || opener[0] == '(';
      if (ahead.peek() == ']' || ahead.peek() == ')') ahead.step();
      if (one.has_name && !one.has_parameters && !one.has_place && link == 0 && opener[0] == '0')
        one.has_name = false, one.object = std::exchange(one.function, {});
    } else if (one.has_name && ahead.take("(BuildId:")) {
      one.build_id = tidy_name(ahead.take_until(")").value_or(""));
      ahead.take(")");
    } else if (one.has_name &&
               ahead.take_any({"(unknown line)", "[inlined]", "(<unknown module)"})) {
      one.has_place = true;
    } else if (parts == 1 && one.has_address && !one.has_name && link == 0 &&
               take_qualified_call(ahead, one)) {
      one.is_gdbs = false;
    } else if (!((is_path || is_one_of(ahead.peek(), "([\"") || (link != 0 && one.has_name)) &&
                 take_place(ahead, one, link != 0 || !one.has_name)) &&
               (one.has_name || is_path ||
                !take_call(ahead, one, one.has_place && link == 0 && !awaits_name,
                           may_be_broken || parts != 0 ? 4 : 0))) {
      break;
    }
    one.has_at = one.has_at || link == 'a';
    in = ahead;
  }
  one.is_gdbs = one.is_gdbs && (one.has_address || !one.source.empty() || !one.object.empty());
  return one;
}

std::string take_function_name(cursor& in) {
  std::string name = take_function(in, 0).value_or("");
  skip_parentheses(in);
  return name;
}

std::optional<log_frame> take_symbol_line(cursor& in, bool may_be_broken) {
  cursor ahead = in;
  auto object = ahead.take_until("([]:<#,", may_be_broken || is_one_of(in.peek(), "/.") ? 8 : 0);
  if (!object || is_one_of((*object)[0], "=)") || has_text(*object, "+0x") ||
      has_text(*object, "==") || has_text(*object, "----"))
    return std::nullopt;
  log_frame one;
  std::optional<std::uint64_t> offset;
  if (ahead.take("(")) {
    one.function = take_function(ahead, 200).value_or("");
    while (ahead.take("const") || skip_parentheses(ahead)) continue;
    const bool is_before = ahead.take("-");
    ahead.take("+");
    offset = ahead.take("0)") ? 0 : take_address(ahead, ")");
    if (!offset && !ahead.take(")")) return std::nullopt;
    if (!is_before) (one.function.empty() ? one.in_object : one.in_function) = offset.value_or(0);
  }
  // The log may end within the address.
  const bool is_cut =
      offset && !one.function.empty() && ahead.is_near_end(24) && !cursor{ahead}.seek("]", 24);
  if (!is_cut && !ahead.take("[")) return std::nullopt;
  const auto instruction =
      is_cut || ahead.take("(nil)]") ? std::optional<std::uint64_t>{0} : take_address(ahead, "]");
  if (!instruction) return std::nullopt;
  one.object = tidy_path(std::move(*object));
  one.instruction = *instruction;
  // A program that is not position-independent lies where its file says, and glibc gives no offset.
  constexpr std::uint64_t lowest_moved = std::uint64_t{1} << 31;
  if (one.in_object == 0 && one.instruction < lowest_moved && !one.object.empty() &&
      !is_library(one.object))
    one.in_object = one.instruction;
  in = ahead;
  return one;
}

}  // namespace triage
