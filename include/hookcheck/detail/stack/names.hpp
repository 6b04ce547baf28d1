// The names of functions and files, which are all that a backtrace has.
#pragma once

#include "../sys/text.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Whether one of `patterns`, which have spaces between them, is `name`. A pattern may end in `*`,
/// and may then have one more.
[[gnu::noinline]] inline bool matches(text patterns, text name) {
  while (!patterns.empty() && !name.empty()) {
    const std::size_t end = patterns.find(' ');
    const text pattern{patterns.data(), end == text::npos ? patterns.size() : end};
    patterns = after(patterns, pattern.size() + 1);
    if (pattern.empty() || pattern[0] != name[0]) continue;
    text rest = pattern;
    const text start = pattern.back() == '*' ? take_until(rest, "*") : text{};
    if (start.empty() ? same(name, pattern)
                      : starts_with(name, start) && contains(name, take_until(rest, "*")))
      return true;
  }
  return false;
}

/// Whether `path` holds one of `parts`, which have spaces between them.
[[gnu::noinline]] inline bool has_part(text parts, text path) {
  while (!parts.empty() && !path.empty()) {
    if (contains(path, take_until(parts, " "))) return true;
  }
  return false;
}

/// Without the marks of aliases, interceptors, clones and versions: `free` for `__GI___libc_free`.
[[gnu::noinline]] inline text plain_name(text function) {
  for (const text prefix : {"__GI_", "___interceptor_", "__interceptor_", "__wrap_"}) {
    if (starts_with(function, prefix)) function = after(function, prefix.size());
  }
  if (matches(
          "__libc_malloc* __libc_calloc __libc_realloc* __libc_free __libc_memalign __libc_valloc",
          function))
    function = after(function, 7);
  if (matches("__malloc __calloc __realloc __free __cfree __memalign", function))
    function = after(function, 2);
  if (starts_with(function, "operator new")) return "operator-new";
  if (starts_with(function, "operator delete")) return "operator-delete";
  return take_until(function, ".@");
}

HOOKCHECK_DETAIL_END
HOOKCHECK_DETAIL_PLAIN_BEGIN

/// "a::b" for `_ZN1a1bEi`, as debuggers print it less the parameters. `__cxa_demangle` allocates,
/// and its output can grow exponentially. A name that needs more, such as a template's, is kept.
inline text readable_name(arena& memory, text symbol) {
  if (matches("_Znw* _Zna*", symbol)) return symbol[3] == 'w' ? "operator new" : "operator new[]";
  if (matches("_Zdl* _Zda*", symbol))
    return symbol[3] == 'l' ? "operator delete" : "operator delete[]";
  if (!starts_with(symbol, "_Z")) return symbol;
  text rest = after(symbol, 2);
  const bool nested = starts_with(rest, "N");
  if (nested) rest = after(rest, starts_with(rest, "NK") ? 2 : 1);
  writer out{memory};
  if (starts_with(rest, "St")) out.add("std");
  if (starts_with(rest, "St")) rest = after(rest, 2);
  text last;
  do {
    if (starts_with(rest, "L")) rest = after(rest, 1);
    if (same(last, "hookcheck") && matches("6v* 7v* 8v*", rest) &&
        is_digit(after(rest, 2).data()[0]))  // the release's namespace
      rest = after(rest, 1 + static_cast<std::size_t>(rest[0] - '0'));
    out.separate("::");
    if (!last.empty() && matches("C1* C2* D0* D1* D2*", rest)) {
      out.add(rest[0] == 'D' ? "~{}" : "{}", {last});
      rest = after(rest, 2);
      continue;
    }
    const std::uint64_t size = take_number(rest);
    if (size == 0 || size > rest.size()) return symbol;
    last = {rest.data(), static_cast<std::size_t>(size)};
    out.add(starts_with(last, "_GLOBAL__N") ? "(anonymous namespace)" : last);
    rest = after(rest, last.size());
  } while (nested && !starts_with(rest, "E"));
  return !nested && starts_with(rest, "I") ? symbol : out.result();
}

HOOKCHECK_DETAIL_PLAIN_END
