// An extension that formats a number, or one that only uses strings.
#include <sstream>

extern "C" int work() {
#ifdef ONLY_STRINGS
  return std::string(100, 'x').append(500, 'y').size() == 600 ? 0 : 1;
#else
  std::ostringstream out;
  out << 42;
  return out.str() == "42" ? 0 : 1;
#endif
}

#ifndef ONLY_STRINGS
extern "C" int find_facet() {
  return std::use_facet<std::collate<char>>(std::locale{}).transform("a", &"a"[1]).empty() ? 1 : 0;
}
#endif
