// The loader's variables are meant for the user's program. They are renamed while the command runs.
#pragma once

#include <cstring>

struct hidden_variable {
  const char* name;
  const char* hidden;  ///< as long as `name`, so that the variable can be renamed in place
};

inline constexpr hidden_variable hidden_variables[] = {{"LD_PRELOAD", "HOOKCHECK_"},
                                                       {"LD_AUDIT", "HOOKCHK_"}};

/// Returns whether it was set.
inline bool rename_variable(char** items, const char* from, const char* to) {
  const std::size_t size = std::strlen(from);
  bool found = false;
  for (; *items != nullptr; ++items) {
    if (std::strncmp(*items, from, size) != 0 || (*items)[size] != '=') continue;
    std::memcpy(*items, to, size);
    found = true;
  }
  return found;
}
