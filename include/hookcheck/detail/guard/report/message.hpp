// Text in a fixed buffer: a report must come out when neither the heap nor the kernel gives memory.
#pragma once

#include "../../render/escape.hpp"

#include "../../sys/streams.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// What does not fit is dropped.
class message : pinned {
 public:
  [[gnu::noinline, gnu::cold]] message& add(const char* pattern, pieces values = {}) {
    out_.add(pattern, values);
    return *this;
  }

  void add_line_from_outside(text raw) {
    add_printable(out_, raw);
    out_.add('\n');
  }

  /// A zero follows it.
  text result() const { return {letters_, out_.result().size()}; }

  void print() const {
    const errno_keeper keeper;
    write_error(result());
  }

 private:
  char letters_[3072] = {};
  writer out_{letters_, sizeof letters_};
};

/// A headline without a label, and the rows below it.
class violation_rows {
 public:
  struct row {
    text label;
    text value;
  };

  [[gnu::noinline, gnu::cold]] void start(const char* label, const char* pattern = "",
                                          pieces values = {}) {
    rows_[size_++] = {label, {all_.result().end(), 0}};
    add(pattern, values);
  }

  /// Goes on with the last row.
  [[gnu::noinline, gnu::cold]] void add(const char* pattern, pieces values = {}) {
    text& value = rows_[size_ - 1].value;
    value = {value.data(),
             static_cast<std::size_t>(all_.add(pattern, values).result().end() - value.data())};
  }

  range<row> all() const { return {rows_, size_}; }

 private:
  message all_;
  row rows_[8];
  std::size_t size_ = 0;
};

HOOKCHECK_DETAIL_GUARD_END
