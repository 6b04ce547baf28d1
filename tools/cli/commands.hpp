// The subcommands. Each returns the exit status.
#pragma once

#include <string>
#include <string_view>
#include <vector>

inline constexpr int status_clean = 0;
inline constexpr int status_error_found = 1;
inline constexpr int status_bad_input = 2;

int inspect_command(bool json);
int run_command(const std::vector<std::string>& program, bool guard, bool crash,
                const std::string& format);
int triage_command(const std::string& log, bool json);
int show_command(const std::vector<std::string>& files, bool json);
int explain_command(const std::string& id, bool json);

/// One line on standard error, in which text from outside stays text.
void complain(const std::string& message);

/// False, after a complaint, if standard output did not take it.
bool print(std::string_view words);
