// What keeps `hookcheck run` out of a program.
#pragma once

#include <string>
#include <vector>

struct obstacle {
  std::string reason;    ///< empty if nothing shows one
  bool dies_of_preload;  ///< its loader would take our libraries, and fail on them
};

/// The file that `execvp` would start; empty if there is none.
std::string locate(const std::string& program);

obstacle find_obstacle(const std::vector<std::string>& command);
