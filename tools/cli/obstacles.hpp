// What keeps `hookcheck run` out of a program.
#pragma once

#include <string>
#include <vector>

struct obstacle {
  std::string reason;    ///< empty if nothing shows one
  bool dies_of_preload;  ///< its loader would take our libraries, and fail on them
};

/// `path` is the file that `command` starts.
obstacle find_obstacle(const std::string& path, const std::vector<std::string>& command);
