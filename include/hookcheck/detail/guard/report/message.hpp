// Text in a fixed buffer: a report must come out when neither the heap nor the kernel gives memory.
#pragma once

#include <cstring>

#include "../../sys/output.hpp"
#include "../../sys/text.hpp"

HOOKCHECK_DETAIL_BEGIN
namespace guarded {

/// What does not fit is dropped.
class message {
 public:
  /// Each `{}` of `pattern` takes one of `values`.
  [[gnu::noinline, gnu::cold]] message& add(const char* pattern, pieces values = {}) {
    const piece* value = values.begin();
    for (; *pattern != 0; ++pattern) {
      if (pattern[0] != '{' || value == values.end()) {
        put(*pattern);
        continue;
      }
      put(*value++);
      ++pattern;
    }
    return *this;
  }

  const char* c_str() const { return letters_; }

  void print() const {
    const errno_keeper keeper;
    write_all(STDERR_FILENO, text{letters_, size_});
  }

 private:
  void put(char letter) {
    if (size_ + 1 < sizeof letters_) letters_[size_++] = letter;
  }

  void put(const piece& value) {
    if (value.base == 0) {
      for (std::size_t at = 0; at < value.number; ++at) put(value.data[at]);
      return;
    }
    if (value.base == 16) {
      put('0');
      put('x');
    }
    std::uint64_t unit = 1;
    while (value.number / unit >= value.base) unit *= value.base;
    for (; unit != 0; unit /= value.base) put("0123456789abcdef"[value.number / unit % value.base]);
  }

  char letters_[3072] = {};
  std::size_t size_ = 0;
};

}  // namespace guarded
HOOKCHECK_DETAIL_END
