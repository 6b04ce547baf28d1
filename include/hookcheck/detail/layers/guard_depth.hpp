// Reading HOOKCHECK_GUARD, and what else the guard needs at the first allocation.
#pragma once

#include "../sys/process.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

enum class depth : unsigned char { on, thorough, off };

// `run --guard` sets these: the words behind its `--`, as a line for the shell, and its process id.
inline constexpr const char* run_command_variable = "HOOKCHECK_DETAIL_COMMAND";
inline constexpr const char* run_process_variable = "HOOKCHECK_DETAIL_PROCESS";

/// The loader and `.preinit_array` can allocate before libc has set `environ`.
[[gnu::noinline]] inline text initial_setting(const char* variable, char (&value)[64]) {
  if (::environ != nullptr) return variable_at_start(variable);
  char start[32] = {};
  writer{start, sizeof start}.add("{}=", {variable});
  const text name = start;
  const file source{"/proc/self/environ"};
  std::size_t column = 0;
  bool matches = true;
  char letters[512];
  for (long got = 0; source.is_open() && (got = source.read(letters, sizeof letters)) > 0;) {
    for (const char letter : text{letters, static_cast<std::size_t>(got)}) {
      const bool in_value = matches && column >= name.size();
      const std::size_t length = column - name.size();
      if (in_value && (letter == 0 || length == sizeof value)) return {value, length};
      if (in_value) value[length] = letter;
      matches = letter == 0 || in_value || (matches && letter == name[column]);
      column = letter == 0 ? 0 : column + 1;
    }
  }
  return {};
}

struct depth_setting {
  depth level;
  text bad_value;  ///< for which `level` is `on`
};

[[gnu::noinline, gnu::cold]] inline depth_setting read_depth(char (&buffer)[64]) {
  if (is_privileged()) return {depth::on, {}};
  const text value = initial_setting("HOOKCHECK_GUARD", buffer);
  if (same(value, "thorough")) return {depth::thorough, {}};
  if (same(value, "off")) return {depth::off, {}};
  return {depth::on, same(value, "on") ? text{} : value};
}

HOOKCHECK_DETAIL_COLD_END
