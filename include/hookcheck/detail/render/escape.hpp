// Text from outside stays text: in JSON, and on a terminal.
#pragma once

#include "../sys/text.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

struct character {
  std::uint32_t code;
  std::size_t size;  ///< 0 if the bytes are not UTF-8
};

inline character first_character(text bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) return {lead, 1};
  const std::size_t size = lead >= 0xf8   ? 0
                           : lead >= 0xf0 ? 4
                           : lead >= 0xe0 ? 3
                           : lead >= 0xc0 ? 2
                                          : 0;
  if (size == 0 || size > bytes.size()) return {};
  std::uint32_t code = lead & (0x7fU >> size);
  for (std::size_t index = 1; index < size; ++index) {
    const auto next = static_cast<unsigned char>(bytes[index]);
    if ((next & 0xc0) != 0x80) return {};
    code = code << 6 | (next & 0x3fU);
  }
  const std::uint32_t least = size == 2 ? 0x80 : size == 3 ? 0x800 : 0x10000;
  if (code < least || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return {};
  return {code, size};
}

/// Controls, line separators, and the marks that reverse the direction of what follows.
inline bool steers_display(std::uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

inline void add_hex_digits(writer& out, std::uint32_t value, unsigned digits) {
  while (digits-- > 0) out.add("0123456789abcdef"[value >> 4 * digits & 15]);
}

/// Writes each byte that is not a printable character as `\xNN`.
[[gnu::noinline]] inline void add_printable(writer& out, text raw) {
  while (!raw.empty()) {
    const character next = first_character(raw);
    const bool plain = next.size != 0 && !steers_display(next.code);
    if (plain) {
      out.add(text{raw.data(), next.size});
    } else {
      out.add("\\x");
      add_hex_digits(out, static_cast<unsigned char>(raw[0]), 2);
    }
    raw.remove_prefix(plain ? next.size : 1);
  }
}

[[gnu::noinline]] inline text printable(arena& memory, text raw) {
  writer out{memory, raw.size()};
  add_printable(out, raw);
  return out.result();
}

/// A JSON string. JSON cannot hold a byte that is not UTF-8, so that becomes the letters `\xNN`.
[[gnu::noinline]] inline void add_json_string(writer& out, text raw) {
  out.add('"');
  while (!raw.empty()) {
    const character next = first_character(raw);
    if (next.size == 0) {
      out.add("\\\\x");
      add_hex_digits(out, static_cast<unsigned char>(raw[0]), 2);
    } else if (steers_display(next.code)) {
      out.add("\\u");
      add_hex_digits(out, next.code, 4);
    } else {
      if (next.code == '"' || next.code == '\\') out.add('\\');
      out.add(text{raw.data(), next.size});
    }
    raw.remove_prefix(next.size == 0 ? 1 : next.size);
  }
  out.add('"');
}

HOOKCHECK_DETAIL_PLAIN_END
