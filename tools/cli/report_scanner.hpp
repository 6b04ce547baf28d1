// Cutting JSON objects out of a job's output.
#pragma once

#include <cstddef>
#include <functional>
#include <istream>
#include <string>

inline constexpr std::size_t largest_report = std::size_t{16} << 20;
inline constexpr int deepest_report = 32;

struct scan_handlers {
  std::function<void(std::size_t line, const std::string& object)> found;
  std::function<void(std::size_t line, const std::string& cause)> failed;
};

/// Finds each object that starts a line, and each one-line report anywhere, behind a launcher's tag
/// or not. The lines of each tag are one stream, since launchers cut long lines and mix the parts.
/// Other lines are passed over.
void scan_reports(std::istream& in, const scan_handlers& handlers);
