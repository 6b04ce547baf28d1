// Lines for a terminal of 80 columns.
#pragma once

#include "../model/result.hpp"
#include "escape.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

class page {
 public:
  page(arena& memory, bool colour) : out_(memory, 2048), colour_(colour) {}

  arena& memory() const { return out_.memory(); }
  text result() const { return out_.result(); }

  /// "hookcheck: error[id]: summary"
  void headline(severity level, text id, text summary) {
    headline(level, name_of(level), id, summary);
  }

  [[gnu::noinline]] void headline(severity level, text word, text id, text summary) {
    const text tag = format(memory(), "{}[{}]", {word, printable(memory(), id)});
    const char* tint = level == severity::error ? "31" : level == severity::warning ? "33" : "36";
    out_.add(colour_ ? "hookcheck: \033[1;{}m{}\033[0m:" : "hookcheck: {}{}:",
             {colour_ ? tint : "", tag});
    wrap(summary, tag.size() + 12, 4);
  }

  /// The same without colour, and on one line however long it is.
  void unbroken_headline(text words) { out_.add("hookcheck: {}\n", {printable(memory(), words)}); }

  [[gnu::noinline]] void line(const char* pattern, pieces values) {
    out_.add("hookcheck:");
    wrap(format(memory(), pattern, values), 10, 4);
  }

  /// An indented row whose text starts in column `indent`. Of equal labels in a row, one is shown.
  [[gnu::noinline]] void row(std::size_t indent, text label, text value, bool may_wrap = true) {
    const bool repeated = same(label, last_label_) && !same(label, "cure") && !same(label, "next");
    out_.add(repeated ? "" : "  {}:", {label});
    pad(repeated ? 0 : label.size() + 3, indent - 1);
    if (may_wrap) {
      wrap(value, indent - 1, indent + 2);
    } else {
      out_.add(" {}\n", {printable(memory(), value)});
    }
    last_label_ = label;
  }

  [[gnu::noinline]] void row(std::size_t indent, text label, const char* pattern, pieces values) {
    row(indent, label, format(memory(), pattern, values));
  }

 private:
  void pad(std::size_t column, std::size_t until) {
    for (; column < until; ++column) out_.add(' ');
  }

  /// A word is never cut, so that a long path can still be copied.
  [[gnu::noinline]] void wrap(text words, std::size_t column, std::size_t indent) {
    constexpr std::size_t width = 80;
    for (text rest = printable(memory(), words); !rest.empty();) {
      const text word = take_until(rest, " ");
      if (column + 1 + word.size() > width && column >= indent) {
        out_.add('\n');
        pad(0, column = indent - 1);
      }
      out_.add(" {}", {word});
      column += 1 + word.size();
    }
    out_.add('\n');
    last_label_ = {};
  }

  writer out_;
  bool colour_;
  text last_label_;
};

HOOKCHECK_DETAIL_PLAIN_END
