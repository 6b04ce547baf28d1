// Saying what was written: the double, integer or text that the bytes plainly are.
#pragma once

#include <cstdio>

#include "evidence.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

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
inline bool is_usual_double(word bits) { return (bits >> 52 & 0x7ff) - (1023 - 130) <= 260; }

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
  const auto bits = static_cast<word>(integer);
  if (bits == 0) return "zero";
  if (bits >> 32 == (bits & 0xffffffff) && integer != -1) return {};  // two equal elements
  if (integer >= -(std::int64_t{1} << 32) && integer < std::int64_t{1} << 32)
    return format(memory, "the integer {}", {signed_number(memory, integer)});
  if (bits >> 47 == 0 && bits >> 46 != 0) return format(memory, "the address {}", {hex{bits}});
  if (bits << 1 == word{0xfff} << 52) return "the double NaN";
  return is_usual_double(bits) ? real_number(memory, "double", real, 15) : text{};
}

inline text text_value(arena& memory, const evidence& found) {
  const text all{reinterpret_cast<const char*>(found.bytes),
                 smaller(found.damaged, sizeof found.bytes)};
  const text letters{all.data(), smaller(all.find('\0'), all.size())};
  if (letters.size() < 2 || letters.size() + 1 < all.size()) return {};
  for (const char letter : letters) {
    if (letter < ' ' || letter > '~') return {};
  }
  return format(memory, "the text \"{}\"", {letters});
}

/// A byte that is written may happen to be the one that was there, so one may be missing.
inline written_value value_written(arena& memory, const evidence& found) {
  if (const text letters = text_value(memory, found); !letters.empty())
    return {letters, 0, found.offset};
  const std::ptrdiff_t start = found.offset & ~std::ptrdiff_t{7};
  if (__builtin_popcount(found.changed) >= 6 && found.it.size % 8 == 0) {
    if (const text value = eight_byte_value(memory, found.element); !value.empty())
      return {value, 8, start};
  }
  const std::ptrdiff_t half = found.offset & 4;
  if (__builtin_popcount(found.changed >> half & 15) < 3 || found.it.size % 4 != 0) return {};
  return {four_byte_value(memory, found.element + half), 4, start + half};
}

/// Empty if nothing was written.
[[gnu::noinline]] inline text describe_damage(arena& memory, const evidence& found,
                                              const written_value& value) {
  writer out{memory};
  if (!value.words.empty()) {
    out.add("offset {}, {}", {signed_number(memory, value.offset), value.words});
    if (const auto width = static_cast<std::ptrdiff_t>(value.width);
        width != 0 && found.it.alignment != 0) {
      out.add(": element {} of {}, counting from 0",
              {signed_number(memory, value.offset / width), found.it.size / value.width});
    }
  } else if (found.damaged != 0) {
    out.add("{}{} at offset {}:",
            {counted(memory, found.damaged, "byte"), found.may_go_on ? " or more" : "",
             signed_number(memory, found.offset)});
    for (std::size_t at = 0; at < smaller(found.damaged, 8); ++at)
      out.add(" {}", {hex{found.bytes[at]}});
    if (found.damaged == 1 && found.bytes[0] == 0 && found.kind == violation_kind::overflow)
      out.add(", as at the end of a string");
  }
  return out.result();
}

HOOKCHECK_DETAIL_COLD_GUARD_END
