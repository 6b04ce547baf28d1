// Strings in an arena. The helpers stay out of line: every message uses them, and inlining them
// would be most of the cost of compiling the library.
#pragma once

#include <initializer_list>
#include <string_view>
#include <type_traits>

#include "arena.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Borrowed bytes, not always valid UTF-8 and not always followed by a zero.
using text = std::string_view;

[[gnu::noinline]] inline bool starts_with(text whole, text start) {
  return whole.size() >= start.size() &&
         (start.empty() || std::memcmp(whole.data(), start.data(), start.size()) == 0);
}

[[gnu::noinline]] inline bool same(text left, text right) {
  return left.size() == right.size() && starts_with(left, right);
}

[[gnu::noinline]] inline bool contains(text whole, text part) {
  return !whole.empty() &&
         ::memmem(whole.data(), whole.size(), part.data(), part.size()) != nullptr;
}

/// `whole` without its first `count` bytes. Unlike `substr`, it cannot throw.
inline text after(text whole, std::size_t count) {
  whole.remove_prefix(count < whole.size() ? count : whole.size());
  return whole;
}

/// Removes the text up to the first of `separators` from `rest`, and that separator, and returns
/// it.
[[gnu::noinline]] inline text take_until(text& rest, text separators) {
  const std::size_t end = rest.find_first_of(separators);
  const text taken{rest.data(), end == text::npos ? rest.size() : end};
  rest = after(rest, taken.size() + 1);
  return taken;
}

/// Whether `wanted` is one of `items`, which have spaces or commas between them.
[[gnu::noinline]] inline bool lists(text items, text wanted) {
  while (!items.empty()) {
    if (same(take_until(items, ", "), wanted)) return true;
  }
  return false;
}

[[gnu::noinline]] inline text file_name(text path) { return after(path, path.rfind('/') + 1); }

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
inline bool is_alphabetic(char letter) { return (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z'; }

/// Removes the leading digits from `rest` and returns their value. `base` is 10 or 16.
inline std::uint64_t take_number(text& rest, unsigned base = 10) {
  std::uint64_t value = 0;
  for (; !rest.empty(); rest.remove_prefix(1)) {
    const char letter = rest[0];
    const bool high = base == 16 && letter >= 'a' && letter <= 'f';
    if (!high && !is_digit(letter)) break;
    value = value * base + static_cast<unsigned>(high ? letter - 'a' + 10 : letter - '0');
  }
  return value;
}

struct hex {
  std::uint64_t value;
};

/// What fills one `{}` of a pattern.
struct piece {
  // NOLINTBEGIN(google-explicit-constructor): the conversions are the purpose
  piece(text value) : data(value.data()), number(value.size()) {}
  piece(const char* value) : piece(text{value}) {}
  piece(hex value) : number(value.value), base(16) {}
  template <class Integer, class = std::enable_if_t<std::is_integral_v<Integer>>>
  piece(Integer value) : number(static_cast<std::uint64_t>(value)), base(10) {}
  // NOLINTEND(google-explicit-constructor)

  const char* data = nullptr;
  std::uint64_t number = 0;  ///< the length of `data` when `base` is 0
  unsigned base = 0;
};
using pieces = std::initializer_list<piece>;

HOOKCHECK_DETAIL_END
HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Builds one string. Its `result` is always followed by a zero byte.
class writer {
 public:
  explicit writer(arena& memory, std::size_t expected = 64) : memory_(&memory), first_(expected) {}

  /// Into `size` zeroed bytes, for when not even the kernel gives memory. The excess is dropped.
  writer(char* buffer, std::size_t size) : data_(buffer), capacity_(size) {}

  [[gnu::noinline]] void add(text more) {
    if (more.empty()) return;
    const bool is_full = size_ + more.size() >= capacity_;
    if (memory_ == nullptr) {
      if (is_full) more = {more.data(), capacity_ - size_ - 1};
    } else if (is_full) {
      const std::size_t capacity = (capacity_ == 0 ? first_ : 2 * capacity_) + more.size() + 1;
      void* larger = memory_->enlarge(data_, size_, capacity);
      if (larger == nullptr) return;
      data_ = static_cast<char*>(larger);
      capacity_ = capacity;
    }
    std::memcpy(data_ + size_, more.data(), more.size());
    size_ += more.size();
  }

  void add(char letter) { add(text{&letter, 1}); }

  [[gnu::noinline]] void add(const char* pattern, pieces values) {
    for (const piece& value : values) {
      const char* gap = std::strstr(pattern, "{}");
      if (gap == nullptr) break;
      add(text{pattern, static_cast<std::size_t>(gap - pattern)});
      add_piece(value);
      pattern = gap + 2;
    }
    add(pattern);
  }

  /// Adds `separator` unless nothing has been written yet.
  void separate(text separator = ", ") {
    if (size_ != 0) add(separator);
  }

  text result() const { return size_ == 0 ? text{""} : text{data_, size_}; }
  arena& memory() const { return *memory_; }

 private:
  void add_piece(const piece& value) {
    if (value.base == 0) return add(text{value.data, static_cast<std::size_t>(value.number)});
    char digits[20];
    std::size_t first = sizeof digits;
    std::uint64_t rest = value.number;
    do {
      digits[--first] = "0123456789abcdef"[rest % value.base];
      rest /= value.base;
    } while (rest != 0);
    if (value.base == 16) add("0x");
    add(text{digits + first, sizeof digits - first});
  }

  arena* memory_ = nullptr;
  std::size_t first_ = 0;
  char* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

[[gnu::noinline]] inline text format(arena& memory, const char* pattern, pieces values) {
  writer out{memory};
  out.add(pattern, values);
  return out.result();
}

[[gnu::noinline]] inline text copy(arena& memory, text original) {
  writer out{memory, 0};
  out.add(original);
  return out.result();
}

/// "a", "a and b", "a, b and c"; past `most` items, "a, b and 3 more".
[[gnu::noinline]] inline text enumerate(arena& memory, range<text> items, std::size_t most = 100) {
  const std::size_t shown = items.size() <= most + 1 ? items.size() : most;
  writer out{memory};
  for (std::size_t index = 0; index < shown; ++index) {
    out.separate(index + 1 == items.size() ? " and " : ", ");
    out.add(items[index]);
  }
  if (shown < items.size()) out.add(" and {} more", {items.size() - shown});
  return out.result();
}

/// "1 error", "2 errors".
inline text counted(arena& memory, std::size_t count, text noun) {
  return format(memory, "{} {}{}", {count, noun, count == 1 ? "" : "s"});
}

/// FNV-1a. Pass an earlier result as `hash` to cover several strings.
inline std::uint64_t digest(text bytes, std::uint64_t hash = 0xcbf29ce484222325) {
  constexpr std::uint64_t prime = 0x100000001b3;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * prime;
  return (hash ^ bytes.size()) * prime;
}

HOOKCHECK_DETAIL_PLAIN_END
