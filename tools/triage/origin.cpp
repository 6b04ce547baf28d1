#include "origin.hpp"

#include <algorithm>
#include <cstring>

namespace triage {
namespace {

/// A cursor that goes backwards.
class reverse_cursor {
 public:
  explicit reverse_cursor(string_view text) : text_(text) {}

  char peek() {
    while (!text_.empty() && !is_non_space(text_.back())) text_.remove_suffix(1);
    return text_.empty() ? '\0' : text_.back();
  }

  bool take(string_view phrase) {
    reverse_cursor ahead = *this;
    for (auto letter = phrase.rbegin(); letter != phrase.rend(); ++letter) {
      if (ahead.peek() != *letter) return false;
      ahead.text_.remove_suffix(1);
    }
    *this = ahead;
    return true;
  }

  /// -1 if there is none.
  long take_number(bool one_word) {
    long value = 0;
    long unit = 1;
    for (reverse_cursor ahead = *this;
         unit < 100000000 && is_digit(one_word && unit != 1 ? ahead.last() : ahead.peek());
         unit *= 10) {
      value += unit * (ahead.text_.back() - '0');
      ahead.text_.remove_suffix(1);
      *this = ahead;
    }
    return unit == 1 ? -1 : value;
  }

  /// What is within a "[...]", with any gaps; else empty.
  string_view take_brackets() {
    if (peek() != ']') return {};
    const std::size_t reach = std::min<std::size_t>(text_.size() - 1, 120);
    const char* const last = &text_.back();
    const auto* open = static_cast<const char*>(::memrchr(last - reach, '[', reach));
    if (open == nullptr || std::memchr(open, ']', static_cast<std::size_t>(last - open)) != nullptr)
      return {};
    text_ = {text_.data(), static_cast<std::size_t>(open - text_.data())};
    return {open + 1, static_cast<std::size_t>(last - open - 1)};
  }

  /// The letter or gap before this place.
  char last() {
    while (!text_.empty() && class_of(text_.back()) == letter_class::noise) text_.remove_suffix(1);
    return text_.empty() ? '\0' : text_.back();
  }

  const char* position() const { return text_.data() + text_.size(); }

 private:
  string_view text_;
};

long number_at(string_view text) {
  const auto number = cursor{text}.take_number();
  return number && *number < 100000000 ? static_cast<long>(*number) : -1;
}

std::size_t last_newline(string_view text) {
  const auto* found = static_cast<const char*>(::memrchr(text.data(), '\n', text.size()));
  return found == nullptr ? string_view::npos : static_cast<std::size_t>(found - text.data());
}

bool take_prefix(reverse_cursor& back, origin& from) {
  reverse_cursor ahead = back;
  if (ahead.take("==")) {
    from.pid = std::max(ahead.take_number(false), 0L);
    if (from.pid == 0 || !ahead.take("==")) return (from.pid = 0) != 0;
    back = ahead;
    return true;
  }
  const string_view inside = ahead.take_brackets();
  const std::size_t colon = inside.find(':');
  if (colon == string_view::npos) return false;
  if (cursor rest{inside.substr(colon + 1)}; rest.take("mpi_rank_")) {
    from.rank = number_at(rest.rest());
  } else if ((from.pid = std::max(number_at(rest.rest()), 0L)) == 0) {
    return false;
  }
  from.host = digest_without_gaps(inside.substr(0, colon));
  from.has_prefix = true;
  back = ahead;
  return true;
}

/// The rank in "[1,3]<stderr>:", "[3]" or "3:"; else -1.
long take_tag(reverse_cursor& back) {
  if (back.take("<stderr:") || back.take("<stdout:")) {
    const string_view inside = back.take_brackets();
    return number_at(inside.substr(inside.rfind(',') + 1));
  }
  if (back.take("]")) {
    const long rank = back.take_number(false);
    return back.last() != ' ' && back.take("[") ? rank : -1;  // Open MPI pads its frame numbers
  }
  const long rank = back.take(":") ? back.take_number(true) : -1;
  const bool is_thread = reverse_cursor{back}.take("TID");  // eu-stack's heading
  return is_thread || is_non_space(reverse_cursor{back}.last()) ? -1 : rank;
}

}  // namespace

origin origin_after(string_view before) {
  origin from;
  from.start = before.data() + before.size();
  reverse_cursor back{before};
  const char last = back.peek();
  if (last != ']' && last != ':' && last != '=') return from;
  if (take_prefix(back, from)) from.start = back.position();
  back.peek();
  const char* const tag_end = back.position();
  if (const long rank = take_tag(back); rank >= 0) {
    from.rank = rank;
    from.start = back.position();
    from.tag = {from.start, static_cast<std::size_t>(tag_end - from.start)};
    from.has_long_tag = from.tag.find('<') != string_view::npos;
    const long front = is_digit(from.tag[0]) ? back.take_number(true) : -1;
    if (front > 0 && front < 10000 && from.tag.size() < 8 && !is_non_space(back.last()))
      from.joined_rank = number_at(std::to_string(front).append(from.tag));
  }
  return from;
}

origin tag_at(string_view line) {
  constexpr std::size_t longest_tag = 112;
  std::size_t end = 0;
  while (end < line.size() && end < longest_tag && line[end] != ']' && line[end] != ':') ++end;
  if (end == line.size()) return {};
  if (line.substr(end + 1, 4) == "<std") end += 9;
  const origin tagged = origin_after(line.substr(0, end + 1));
  return tagged.has_long_tag || std::none_of(line.data(), tagged.start, is_non_space) ? tagged
                                                                                      : origin{};
}

origin origin_in_line(string_view before) {
  origin from = origin_after(before);
  const std::size_t newline = last_newline(before);
  from.line_start = before.data() + (newline + 1);
  if (from.rank >= 0) return from;
  const origin tagged = tag_at(before.substr(newline + 1, 64));
  from.line_tag = tagged.tag;
  if (newline != string_view::npos) from.rank = tagged.rank;
  return from;
}

}  // namespace triage
