#include "markup.hpp"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "cursor.hpp"

namespace triage {
namespace {

/// A terminal's control sequence; 1 for an escape that is none.
std::size_t sequence_size(string_view rest) {
  if (rest.substr(1, 2) == "(B") return 3;
  if (rest.substr(1, 1) != "[") return 1;
  const std::size_t last = rest.find_first_not_of("0123456789;:?", 2);
  return last == string_view::npos || rest[last] < '@' ? 1 : last + 1;
}

template <class Replace>
void for_each_letter(std::string& text, std::size_t from, std::size_t limit, char letter,
                     Replace replace) {
  const string_view all = text;
  for (std::size_t at = from; (at = all.substr(0, limit).find(letter, at)) != string_view::npos;
       ++at) {
    const auto [size, meaning] = replace(all.substr(at, longest_markup));
    std::fill_n(&text[at], size, '\0');
    if (size != 0) text[at] = meaning;
  }
}

std::pair<std::size_t, char> read_entity(string_view rest) {
  static constexpr std::pair<string_view, char> entities[] = {
      {"&gt;", '>'},   {"&lt;", '<'},  {"&quot;", '"'},  {"&nbsp;", ' '},
      {"&#39;", '\''}, {"&amp;", '&'}, {"\xc2\xa0", ' '}};
  for (const auto& [name, meaning] : entities) {
    if (rest.substr(0, name.size()) == name) return {name.size(), meaning};
  }
  return {0, '\0'};
}

/// What Markdown makes of "libc.so.6(": "[libc.so](http://libc.so/).6\(".
void blank_out_markdown(std::string& text, std::size_t from, std::size_t limit) {
  const string_view all = string_view{text}.substr(0, limit);
  for (std::size_t at = from; (at = all.find('\\', at)) != string_view::npos; at += 2) {
    if (text[at + 1] != 0 && std::strchr("_()[]+*", text[at + 1]) != nullptr) text[at] = '\0';
  }
  for (std::size_t at = from; (at = all.find("](http", at)) != string_view::npos; ++at) {
    const std::size_t size = all.substr(at, longest_markup).find(')');
    const std::size_t first = at - std::min(at, longest_markup);
    const std::size_t open = all.substr(first, at - first).rfind('[');
    if (size == string_view::npos || open == string_view::npos) continue;
    text[first + open] = '\0';
    std::fill_n(&text[at], size + 1, '\0');
  }
}

/// The length of the start of `text` that has `shape`, in which 9 is a digit and a a letter; else
/// 0.
std::size_t shape_size(string_view text, string_view shape) {
  const auto fits = [](char mark, char letter) {
    return mark == '9' ? is_digit(letter) : mark == 'a' ? is_alphabetic(letter) : mark == letter;
  };
  return text.size() >= shape.size() && std::equal(shape.begin(), shape.end(), text.begin(), fits)
             ? shape.size()
             : 0;
}

std::size_t time_size(string_view line) {
  for (const string_view shape : {"aaa aaa 99 99:99:99 9999", "aaa aaa  9 99:99:99 9999"}) {
    if (shape_size(line, shape) != 0) return shape.size();
  }
  std::size_t size = shape_size(line, "[");
  const bool has_brackets = size != 0;
  size += std::max(shape_size(line.substr(size), "9999-99-99T"),
                   shape_size(line.substr(size), "9999-99-99 "));
  if (shape_size(line.substr(size), "99:99:99") == 0) return 0;
  size = std::min(line.find_first_not_of("0123456789:.,+Z", size), line.size());
  return !has_brackets ? size : line.substr(size, 1) == "]" ? size + 1 : 0;
}

std::size_t host_size(string_view line) {
  const auto is_of_name = [](char letter) {
    return is_alphabetic(letter) || is_digit(letter) || letter == '-' || letter == '_' ||
           letter == '.';
  };
  const string_view name =
      line.substr(0, static_cast<std::size_t>(
                         std::find_if_not(line.begin(), line.end(), is_of_name) - line.begin()));
  const std::size_t next = line.find_first_not_of(' ', name.size());
  if (name.size() < 3 || !is_alphabetic(name[0]) || next == name.size() ||
      next == string_view::npos)
    return 0;
  if (line.substr(next, 2) == "| ") return name.size();
  // It must not be the end of a file's name or of an address, in a line that has been wrapped.
  const std::size_t colon = line.find_first_not_of("0123456789", next);
  const bool has_rank =
      colon != next && colon != string_view::npos && line.substr(colon, 2) == ": ";
  const bool is_host = name.size() > 6 &&
                       is_digit(name[name.substr(0, name.find('.')).size() - 1]) &&
                       name.find('_') == string_view::npos &&
                       name.find_first_of("ghijklmnopqrstuvwyz", 1) != string_view::npos;
  return has_rank && is_host ? name.size() : 0;
}

}  // namespace

std::size_t blank_out_prefixes(std::string& text, std::size_t from, std::size_t limit) {
  blank_out_markdown(text, from, limit);
  const string_view all = text;
  for (std::size_t at = from; at < limit;
       at = std::min(all.substr(0, limit).find('\n', at), limit) + 1) {
    if (at != 0 && all[at - 1] != '\n') continue;
    for (std::size_t size = 1, start = at; size != 0; start += size) {
      while (start < all.size() && start < at + longest_markup && all[start] != '\n' &&
             !is_non_space(all[start]))
        ++start;
      const string_view line = all.substr(start, longest_markup);
      size = start < at + longest_markup ? std::max(time_size(line), host_size(line)) : 0;
      std::fill_n(text.begin() + static_cast<std::ptrdiff_t>(start), size, '\0');
    }
  }
  return limit;
}

std::size_t blank_out_markup(std::string& text, std::size_t from, std::size_t limit) {
  for_each_letter(text, from, limit, '\033', [](string_view rest) {
    return std::pair{sequence_size(rest), '\0'};
  });
  for_each_letter(text, from, limit, '&', read_entity);
  for_each_letter(text, from, limit, '\xc2', read_entity);
  return limit;
}

}  // namespace triage
