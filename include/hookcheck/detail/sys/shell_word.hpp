// Text from outside, in a line that a user will paste.
#pragma once

#include "text.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// `word` as one word of a shell line. Bytes that a terminal cannot show need bash's `$'…'`.
inline text shell_word(arena& memory, text word) {
  bool plain = true;
  bool printable = true;
  for (const char letter : word) {
    plain = plain &&
            (is_alphabetic(letter) || is_digit(letter) || contains("/._-+:,^@=", {&letter, 1}));
    printable = printable && letter >= ' ' && letter <= '~' && letter != '\\';
  }
  if (plain) return word;
  writer out{memory};
  out.add(printable ? "'" : "$'");
  for (const char letter : word) {
    const auto byte = static_cast<unsigned char>(letter);
    if (printable && letter == '\'') {
      out.add("'\"'\"'");
    } else if (byte < ' ' || byte > '~' || letter == '\'' || letter == '\\') {
      out.add("\\{}{}{}", {byte / 64, byte / 8 % 8, byte % 8});
    } else {
      out.add(letter);
    }
  }
  out.add('\'');
  return out.result();
}

/// `words` have a zero behind each, as in `/proc/self/cmdline`.
inline text shell_words(arena& memory, text words) {
  writer line{memory};
  while (!words.empty()) {
    const text word = take_until(words, {"\0", 1});
    line.separate(" ");
    line.add(word.empty() ? "''" : shell_word(memory, word));
  }
  return line.result();
}

HOOKCHECK_DETAIL_PLAIN_END
