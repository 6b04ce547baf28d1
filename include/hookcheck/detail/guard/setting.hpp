// Reading HOOKCHECK_GUARD.
#pragma once

#include <unistd.h>

#include "../sys/process.hpp"
#include "report/message.hpp"
#include "state.hpp"

HOOKCHECK_DETAIL_BEGIN
namespace guarded {

/// The loader and `.preinit_array` can allocate before libc has set `environ`.
template <std::size_t Size>
text initial_setting(char (&value)[Size]) {
  const text name = "HOOKCHECK_GUARD=";
  const file source{"/proc/self/environ"};
  std::size_t column = 0;
  bool matches = true;
  char letters[512];
  for (long got = 0; source.is_open() && (got = source.read(letters, sizeof letters)) > 0;) {
    for (const char letter : text{letters, static_cast<std::size_t>(got)}) {
      const bool in_value = matches && column >= name.size();
      const std::size_t length = column - name.size();
      if (in_value && (letter == 0 || length == Size)) return {value, length};
      if (in_value) value[length] = letter;
      matches = letter == 0 || in_value || (matches && letter == name[column]);
      column = letter == 0 ? 0 : column + 1;
    }
  }
  return {};
}

[[gnu::noinline, gnu::cold]] inline depth chosen_depth() {
  if (is_privileged()) return depth::on;
  char buffer[64];
  const text value = ::environ != nullptr ? variable("HOOKCHECK_GUARD") : initial_setting(buffer);
  if (same(value, "thorough")) return depth::thorough;
  if (same(value, "off")) return depth::off;
  if (!value.empty() && !same(value, "on")) {
    char shown[64];
    const std::size_t length = smaller(value.size(), sizeof shown);
    for (std::size_t at = 0; at < length; ++at)
      shown[at] = value[at] >= ' ' && value[at] <= '~' ? value[at] : '?';
    message{}
        .add("hookcheck: HOOKCHECK_GUARD={} is not one of on, thorough and off; using on\n",
             {text{shown, length}})
        .print();
  }
  return depth::on;
}

}  // namespace guarded
HOOKCHECK_DETAIL_END
