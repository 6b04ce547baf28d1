// Saying what was written: the double, integer or text that the bytes plainly are.
#pragma once

#include <cstdio>

#include "../model/violation.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

struct written_value {
  text words;         ///< empty if the bytes are nothing plain
  std::size_t width;  ///< 0 unless it is an element of an array
  std::ptrdiff_t offset;
};

inline text signed_number(arena& memory, std::int64_t value) {
  return format(memory, "{}{}", {value < 0 ? "-" : "", value < 0 ? -value : value});
}

inline text real_number(arena& memory, const char* type, double value, int digits) {
  char letters[32] = {};
  static_cast<void>(std::snprintf(letters, sizeof letters, "%.*g", digits, value));
  return format(memory, "the {} {}", {type, letters});
}

/// By the exponent's bits: comparing could raise a floating-point exception.
inline bool is_usual_float(std::uint32_t bits) { return (bits >> 23 & 0xff) - (127 - 30) <= 60; }
inline bool is_usual_double(std::uint64_t bits) {
  return (bits >> 52 & 0x7ff) - (1023 - 130) <= 260;
}

inline bool is_normal_double(std::uint64_t bits) { return (bits >> 52 & 0x7ff) - 1 < 0x7fe; }

inline text four_byte_value(arena& memory, const unsigned char* bytes) {
  std::int32_t integer = 0;
  float real = 0;
  std::memcpy(&integer, bytes, 4);
  std::memcpy(&real, bytes, 4);
  if (integer > -(1 << 26) && integer < 1 << 26)
    return format(memory, "the integer {}", {signed_number(memory, integer)});
  return is_usual_float(static_cast<std::uint32_t>(integer))
             ? real_number(memory, "float", static_cast<double>(real), 7)
             : text{};
}

inline text eight_byte_value(arena& memory, const unsigned char* bytes) {
  std::int64_t integer = 0;
  double real = 0;
  std::memcpy(&integer, bytes, 8);
  std::memcpy(&real, bytes, 8);
  const auto bits = static_cast<std::uint64_t>(integer);
  if (bits == 0) return "zero";
  if (bits << 1 == 0) return "the double -0";
  if (bits >> 32 == (bits & 0xffffffff) && integer != -1) return {};  // two equal elements
  if (integer >= -(std::int64_t{1} << 32) && integer < std::int64_t{1} << 32)
    return format(memory, "the integer {}", {signed_number(memory, integer)});
  if (bits >> 47 == 0 && bits >> 46 != 0) return format(memory, "the address {}", {hex{bits}});
  if (bits << 1 == std::uint64_t{0xfff} << 52) return "the double NaN";
  if (bits << 1 == std::uint64_t{0x7ff} << 53) return real_number(memory, "double", real, 15);
  const bool is_pair = !is_usual_double(bits) && !four_byte_value(memory, bytes).empty() &&
                       !four_byte_value(memory, bytes + 4).empty();
  return is_pair || !is_normal_double(bits) ? text{} : real_number(memory, "double", real, 15);
}

inline text first_damaged(const damaged_bytes& damage, std::size_t most) {
  return {reinterpret_cast<const char*>(damage.first), damage.count < most ? damage.count : most};
}

inline text text_value(arena& memory, const violation& found) {
  const text all = first_damaged(found.damage, sizeof found.damage.first);
  text rest = all;
  const text letters = take_until(rest, {"\0", 1});
  if (letters.size() < 2 || letters.size() + 1 < all.size()) return {};
  for (const char letter : letters) {
    if (letter < ' ' || letter > '~') return {};
  }
  return format(memory, "the text \"{}\"", {letters});
}

/// A byte that is written may happen to be the one that was there, so one may be missing.
inline written_value value_written(arena& memory, const violation& found) {
  if (const text letters = text_value(memory, found); !letters.empty())
    return {letters, 0, found.offset};
  const std::ptrdiff_t start = found.offset & ~std::ptrdiff_t{7};
  if (__builtin_popcount(found.damage.changed) >= 6 && found.size % 8 == 0) {
    if (const text value = eight_byte_value(memory, found.damage.element); !value.empty())
      return {value, 8, start};
  }
  const std::ptrdiff_t half = found.offset & 4;
  if (__builtin_popcount(found.damage.changed >> half & 15) < 3 || found.size % 4 != 0) return {};
  return {four_byte_value(memory, found.damage.element + half), 4, start + half};
}

/// Empty if nothing was written.
[[gnu::noinline]] inline text describe_damage(arena& memory, const violation& found,
                                              const written_value& value) {
  writer out{memory};
  if (!value.words.empty()) {
    out.add("offset {}, {}", {signed_number(memory, value.offset), value.words});
    if (const auto width = static_cast<std::ptrdiff_t>(value.width);
        width != 0 && found.alignment != 0) {
      // Eight zero bytes are as likely two elements of four.
      out.add(": element {} of {}{}, counting from 0",
              {signed_number(memory, value.offset / width), found.size / value.width,
               same(value.words, "zero") ? " if each has 8 bytes" : ""});
    }
  } else if (found.damage.count != 0) {
    out.add("{}{} at offset {}:",
            {counted(memory, found.damage.count, "byte"), found.damage.may_go_on ? " or more" : "",
             signed_number(memory, found.offset)});
    for (const char byte : first_damaged(found.damage, 8))
      out.add(" {}", {hex{static_cast<unsigned char>(byte)}});
    if (found.damage.count == 1 && found.damage.first[0] == 0 &&
        found.kind == violation_kind::overflow)
      out.add(", as at the end of a string");
  }
  return out.result();
}

HOOKCHECK_DETAIL_COLD_END
