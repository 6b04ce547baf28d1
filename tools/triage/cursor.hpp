// Reading a log as if it had no white space and no quote marks, since mail breaks lines anywhere
// and archives join them. A gap is then only a hint of where a word ends.
#pragma once

#include <array>
#include <cstdint>
#include <hookcheck/detail/sys/text.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace triage {

using namespace hookcheck::detail;
using std::string_view;

enum class letter_class : unsigned char {
  non_space,
  gap,   ///< white space, and the marks that quote a mail
  noise  ///< controls and all beyond ASCII: neither a letter nor the end of a word
};

inline constexpr std::array<letter_class, 256> letter_classes = [] {
  std::array<letter_class, 256> classes{};
  for (std::size_t code = 0; code < classes.size(); ++code)
    classes[code] = code > ' ' && code <= '~' ? letter_class::non_space : letter_class::noise;
  for (const char gap : string_view{" \t\n\r\f\v>|"})
    classes[static_cast<unsigned char>(gap)] = letter_class::gap;
  return classes;
}();

inline letter_class class_of(char letter) {
  return letter_classes[static_cast<unsigned char>(letter)];
}
inline bool is_non_space(char letter) { return class_of(letter) == letter_class::non_space; }

inline std::uint64_t digest_without_gaps(string_view text, std::uint64_t hash = 0) {
  for (const char letter : text)
    hash =
        is_non_space(letter) ? (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3 : hash;
  return hash;
}

/// No name or path is read beyond this many bytes.
inline constexpr std::size_t longest_name = 400;

/// A place in the text. It is copied to look ahead. A `take` that fails takes nothing.
class cursor {
 public:
  /// `tag` is the launcher's mark on the lines of this process, which is passed over like a gap.
  explicit cursor(string_view rest, string_view tag = {})
      : at_(rest.data()), end_(rest.data() + rest.size()), tag_(tag) {}

  const char* position() const { return at_; }
  string_view rest() const { return {at_, static_cast<std::size_t>(end_ - at_)}; }
  cursor from(const char* place) const {
    return cursor{{place, static_cast<std::size_t>(end_ - place)}, tag_};
  }
  void take_to(const char* place) { taken_ = at_ = place; }
  const char* end_of_taken() const { return taken_; }

  /// The next non-space letter, or 0 at the end.
  char peek() {
    if (at_ == end_ || !is_non_space(*at_) || (!tag_.empty() && *at_ == tag_[0])) skip();
    return at_ == end_ ? '\0' : *at_;
  }

  /// Passes the letter that `peek` gave.
  void step() {
    if (at_ != end_) taken_ = ++at_;
    gap_ = 0;
  }

  bool is_near_end(std::ptrdiff_t bytes) const { return end_ - at_ < bytes; }
  bool is_after_gap() { return peek() == 0 || gap_ != 0; }

  /// For a number that may look like the tag.
  cursor without_tag() const;
  void move_to(const cursor& other);

  bool take(string_view phrase) { return peek() == phrase[0] && take_rest(phrase); }
  bool sees(string_view phrase) { return peek() == phrase[0] && cursor{*this}.take_rest(phrase); }

  /// The first of `phrases` that comes next; else null.
  const char* take_any(std::initializer_list<const char*> phrases) {
    const char letter = peek();
    for (const char* phrase : phrases) {
      if (phrase[0] == letter && take_rest(phrase)) return phrase;
    }
    return nullptr;
  }

  /// Takes all up to and with `phrase`, if that starts within `reach` non-space letters.
  bool seek(string_view phrase, std::size_t reach);

  /// Digits, across gaps unless `one_word`. A decimal number leaves the 0 of a following "0x".
  std::optional<std::uint64_t> take_number(unsigned base = 10, bool one_word = false);

  /// Hex digits, across a gap to a word of nothing else while there are fewer than `expected`.
  std::optional<std::uint64_t> take_hex(std::ptrdiff_t expected);

  /// The letters before the first of `stops`, which are punctuation, and must come before
  /// `most_gaps` are passed. Plain spaces are kept and line breaks are not.
  std::optional<std::string> take_until(string_view stops, unsigned most_gaps = 12);

  /// The letters up to the next gap.
  std::string take_word();

  /// Appends the next letter, behind the bytes beyond ASCII and the plain space that come before
  /// it.
  void copy_letter(std::string& to);

  /// Passes, and returns, the letters up to the next gap or the first for which `is_stop` holds.
  template <class Stop>
  string_view take_run(Stop is_stop) {
    const char* const first = (peek(), at_);
    const char* last = first;
    const char tag = tag_.empty() ? '\0' : tag_[0];
    while (last != end_ && is_non_space(*last) && !is_stop(*last) &&
           (*last != tag || last == first) && last - first < 128)
      ++last;
    if (last != first) {
      taken_ = at_ = last;
      gap_ = 0;
    }
    return {first, static_cast<std::size_t>(last - first)};
  }

  /// As `copy_letter`, and then the rest of that run.
  template <class Stop>
  void copy_run(std::string& to, Stop is_stop) {
    copy_letter(to);
    if (at_ != end_ && is_non_space(*at_) && (tag_.empty() || *at_ != tag_[0]))
      to += take_run(is_stop);
  }

 private:
  void skip();
  bool take_rest(string_view phrase);

  const char* at_;
  const char* end_;
  string_view tag_;
  char gap_ = 0;  ///< of the gap just passed: ' ' if it was plain spaces, else '\n'
  const char* taken_ = at_;
};

}  // namespace triage
