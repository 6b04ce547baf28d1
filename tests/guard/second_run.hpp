// Doing what a report tells its reader to.
#pragma once

#include <algorithm>
#include <hookcheck/detail/sys/watchpoint.hpp>

#include "programs.hpp"

namespace guard_tests {

inline const std::string with_command = "export PATH=" + support::build_root + "/bin:$PATH\n";
inline const std::string guarded = "hookcheck run --guard -- ";

/// A container or a site may forbid them.
inline bool has_watchpoints() {
  static const bool answer = hookcheck::detail::open_watchpoint(false) >= 0;
  return answer;
}

/// All lines of the row `label`.
inline std::string row_of(const outcome& done, const std::string& label) {
  const std::size_t begin = done.err.find("  " + label + ":");
  if (begin == std::string::npos) return "";
  std::size_t end = done.err.find('\n', begin);
  while (end != std::string::npos && done.err.compare(end, 5, "\n    ") == 0)
    end = done.err.find('\n', end + 1);
  return done.err.substr(begin, end - begin) + "\n";
}

/// "arrays.c:12", for the line of a source in this folder that has `[label]`.
inline std::string marked_line(const std::string& path, const std::string& label) {
  const std::string source = support::read_file(support::source_root + "/tests/guard/" + path);
  const auto mark = source.begin() + static_cast<long>(source.find("[" + label + "]"));
  return path.substr(path.rfind('/') + 1) + ":" +
         std::to_string(std::count(source.begin(), mark, '\n') + 1) + "\n";
}

/// Runs `command`, and then the line that it prints.
inline outcome second_run(const std::string& setup, const std::string& command,
                          const std::string& launcher = "") {
  const outcome first = run(setup, command, launcher);
  INFO(first);
  REQUIRE(contains(line_after(first.err, "  next:"), "  # stops at the write"));
  return run(setup, line_after(first.err, "  next:"), launcher);
}

}  // namespace guard_tests
