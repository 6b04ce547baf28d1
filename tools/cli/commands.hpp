// The subcommands. Each returns the exit status.
#pragma once

#include <string>
#include <string_view>
#include <vector>

inline constexpr int status_clean = 0;
inline constexpr int status_error_found = 1;
inline constexpr int status_bad_input = 2;

/// An empty string leaves the variable of that option as it is.
struct run_options {
  bool guard = false;
  bool crash = false;
  bool keeps_going = false;
  bool repairs = false;
  int error_status = 0;
  std::string depth;
  std::string watch;
  std::string format;
};

int inspect_command(bool json);
int run_command(const std::vector<std::string>& program, const run_options& asked);
int triage_command(const std::string& log, bool json);
int show_command(const std::vector<std::string>& files, bool json);
int explain_command(const std::string& id, bool json);

/// Returns in a child, which is to become the program. The parent ends as that does, or with
/// `status` if any process of the job has reported an error.
void supervise(int status);

/// One line on standard error, in which text from outside stays text.
void complain(const std::string& message);

/// False, after a complaint, if standard output did not take it.
bool print(std::string_view words);
