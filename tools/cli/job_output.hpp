// Taking a launcher's tags off a job's output, to get at the JSON objects in it.
#pragma once

#include <cstddef>
#include <functional>
#include <istream>
#include <string>

struct scan_handlers {
  std::function<void(std::size_t line, const std::string& object)> found;
  std::function<void(std::size_t line, const std::string& cause)> failed;
};

/// Finds each object that starts a line, and each one-line report anywhere, behind a launcher's tag
/// or not. The lines of each tag are one stream, since launchers cut long lines and mix the parts.
/// Other lines are passed over.
void scan_reports(std::istream& in, const scan_handlers& handlers);
