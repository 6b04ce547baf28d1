// Leaving out the frames that tell a program's author nothing.
#pragma once

#include "frame.hpp"
#include "names.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// "a::f<int>" for "std::pair<int, int> a::f<int>(int) const".
inline text qualified_name(text function) {
  std::size_t begin = 0;
  std::size_t end = 0;
  for (int depth = 0; end < function.size(); ++end) {
    const char letter = function[end];
    const bool starts_word = end == begin || function[end - 1] == ':';
    if (depth == 0 && starts_word && matches("operator*", after(function, end))) {
      end = function.find('(', end + 9);
      if (end == text::npos) end = function.size();
      break;
    }
    if (depth == 0 && letter == '(' && !starts_word && !starts_with(after(function, begin), "decl"))
      break;
    if (letter == '<' || letter == '(') ++depth;
    if (letter == '>' || letter == ')') --depth;
    if (depth == 0 && letter == ' ') begin = end + 1;
  }
  return {function.data() + begin, end - begin};
}

inline bool is_in_libc(const frame& one) {
  return matches("libc.so* libc-2* libpthread* linux-vdso*", library_of(one)) ||
         (one.object.empty() && (matches("__GI_* __libc_* __pthread_* ___pthread_* lll_* _IO_* "
                                         "__dc* __vfprintf* __fopen* __dl* strerror",
                                         one.function) ||
                                 has_part("sysdeps/ ./nptl/ ./stdlib/ ./malloc/", one.source)));
}

/// An inlined function may be named without its namespace, and is then known by its file.
inline bool is_own_frame(const frame& one) {
  return starts_with(library_of(one), "libhookcheck") ||
         matches("hookcheck::* _ZN9hookcheck* _ZNK9hookcheck* _ZZN9hookcheck*",
                 qualified_name(one.function)) ||
         has_part("include/hookcheck/ hookcheck/detail/", one.source);
}

inline bool is_standard_library(const frame& one) {
  return matches("libstdc++* libc++*", library_of(one)) ||
         matches("std::* __gnu_cxx::* _ZS* _ZNS* _ZNKS* _ZN9__gnu_cxx* _ZNK9__gnu_cxx*",
                 qualified_name(one.function)) ||
         matches("operator-new operator-delete", plain_name(one.function)) ||
         contains(one.source, "/include/c++/");
}

/// What may lie beneath `main` or a thread's function.
inline bool is_start_up(const frame& one) {
  return matches("libc.so* libc-2* libpthread* libgomp* libomp* libiomp*", library_of(one)) ||
         matches("_start __libc_start_* start_thread __clone* clone clone3", one.function);
}

/// Without hookcheck's frames, the standard library's and libc's start-up. Where that would leave
/// none, fewer are left out.
inline list<frame> folded(arena& memory, range<frame> frames) {
  std::size_t end = frames.size();
  // In a stripped program, `_start` has no name.
  if (end > 1 && frames[end - 1].function.empty() &&
      starts_with(frames[end - 2].function, "__libc_start_main"))
    --end;
  while (end > 0 && is_start_up(frames[end - 1])) --end;
  list<frame> kept;
  for (int round = 0; round < 3 && kept.empty(); ++round) {
    for (const frame& one : range<frame>{frames.begin(), round == 0 ? end : frames.size()}) {
      if (round == 2 || (!is_own_frame(one) && (round == 1 || !is_standard_library(one))))
        kept.push(memory, one);
    }
  }
  return kept;
}

HOOKCHECK_DETAIL_COLD_END
