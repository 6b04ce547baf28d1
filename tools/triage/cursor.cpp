#include "cursor.hpp"

#include <algorithm>
#include <cstring>

namespace triage {

void cursor::skip() {
  for (; at_ != end_; ++at_) {
    const char letter = *at_;
    const letter_class kind = class_of(letter);
    if (kind == letter_class::gap) {
      gap_ = letter == ' ' && gap_ != '\n' ? ' ' : '\n';
    } else if (kind == letter_class::non_space) {
      // Open MPI also puts its long tag in the middle of a line.
      if (tag_.empty() || letter != tag_[0] || (gap_ == 0 && tag_.size() < 10)) return;
      cursor behind = without_tag();
      if (!behind.take(tag_)) return;
      at_ = behind.at_ - 1;
      gap_ = '\n';
    }
  }
}

cursor cursor::without_tag() const {
  cursor plain = *this;
  plain.tag_ = {};
  return plain;
}

void cursor::move_to(const cursor& other) {
  const string_view tag = tag_;
  *this = other;
  tag_ = tag;
}

bool cursor::take_rest(string_view phrase) {
  if (phrase.size() <= static_cast<std::size_t>(end_ - at_) && is_non_space(phrase.back()) &&
      std::equal(phrase.begin(), phrase.end(), at_)) {
    taken_ = at_ += phrase.size();
    gap_ = 0;
    return true;
  }
  cursor ahead = *this;
  for (const char letter : phrase) {
    if (!is_non_space(letter)) continue;
    if (ahead.peek() != letter) return false;
    ahead.step();
  }
  *this = ahead;
  return true;
}

bool cursor::seek(string_view phrase, std::size_t reach) {
  for (cursor ahead = *this; reach-- > 0 && ahead.peek() != 0; ahead.step()) {
    if (!ahead.take(phrase)) continue;
    *this = ahead;
    return true;
  }
  return false;
}

std::optional<std::uint64_t> cursor::take_number(unsigned base, bool one_word) {
  const auto value_of = [base](char letter) {
    const auto high = static_cast<unsigned>((letter | 0x20) - 'a');
    return is_digit(letter) ? static_cast<unsigned>(letter - '0') : high < 6 ? high + 10 : base;
  };
  if (value_of(peek()) >= base) return std::nullopt;
  std::uint64_t value = 0;
  unsigned count = 0;
  for (char letter = *at_; count < 16 && value_of(letter) < base; ++count) {
    if (count != 0 && ((one_word && gap_ != 0) || (base == 10 && letter == '0' && sees("0x"))))
      break;
    value = value * base + value_of(letter);
    step();
    letter = peek();
  }
  return value;
}

std::optional<std::uint64_t> cursor::take_hex(std::ptrdiff_t expected) {
  std::optional<std::uint64_t> value;
  if (peek() == '0') expected = expected == 0 ? 0 : 16;
  for (std::ptrdiff_t count = 0; count == 0 || count < expected;) {
    cursor ahead = *this;
    const char* const first = (ahead.peek(), ahead.at_);
    const auto more = ahead.take_number(16, true);
    const std::ptrdiff_t digits = more ? std::count_if(first, ahead.taken_, is_non_space) : 0;
    const char next = ahead.is_after_gap() ? ',' : ahead.peek();
    if (!more || (count != 0 && (count + digits > 16 || std::strchr(",:])", next) == nullptr)))
      break;
    value = count == 0 ? *more : value.value_or(0) << 4 * digits | *more;
    count += digits;
    *this = ahead;
  }
  return value;
}

void cursor::copy_letter(std::string& to) {
  const char letter = peek();
  if (gap_ == ' ' && !to.empty()) to += ' ';
  for (const char* byte = taken_; byte != at_ && to.size() < longest_name; ++byte) {
    if (static_cast<unsigned char>(*byte) > 0x7f) to += *byte;
  }
  to += letter;
  step();
}

std::optional<std::string> cursor::take_until(string_view stops, unsigned most_gaps) {
  std::uint64_t marks = 0;  // a filter on the low bits of the stops
  for (const char stop : stops) marks |= std::uint64_t{1} << (stop & 63);
  const auto is_stop = [&](char letter) {
    return (marks >> (letter & 63) & 1) != 0 && !is_alphabetic(letter) &&
           std::find(stops.begin(), stops.end(), letter) != stops.end();
  };
  // Most calls fail, so nothing is copied until the end is known.
  cursor ahead = *this;
  std::size_t count = 0;
  for (char letter = 0; !is_stop(letter = ahead.peek());) {
    if (letter == 0 || count > longest_name || (count != 0 && ahead.gap_ != 0 && most_gaps-- == 0))
      return std::nullopt;
    count += ahead.take_run(is_stop).size();
  }
  std::string taken;
  while (peek() != 0 && at_ < ahead.at_) copy_run(taken, is_stop);
  return taken;
}

std::string cursor::take_word() {
  std::string word;
  while (peek() != 0 && (word.empty() || gap_ == 0) && word.size() < longest_name)
    copy_run(word, [](char) { return false; });
  return word;
}

}  // namespace triage
