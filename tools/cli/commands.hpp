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
  bool lists_usage = false;
  bool repairs = false;
  int error_status = 0;
  std::string depth;
  std::string watch;
  std::string fill;
  std::string format;
};

/// 0 and an empty string leave the variable of that option as it is.
struct mpi_options {
  std::string library;
  bool repairs = false;
  long time_limit = 0;
  std::string format;
};

int mpi_command(const mpi_options& asked);
int inspect_command(bool json);
int run_command(const std::vector<std::string>& program, const run_options& asked);
int triage_command(const std::vector<std::string>& logs, bool json);
int show_command(const std::vector<std::string>& files, bool json);
int explain_command(const std::string& id, bool json);

/// Each id that `explain` takes.
std::vector<std::string> explained_ids();

/// Returns in a child, which is to become the program. The parent ends as that does, or with
/// `status` if any process of the job has reported an error.
void supervise(int status);

/// The command starts without the user's `LD_PRELOAD` and `LD_AUDIT`. This puts them back, for what
/// it starts, and returns whether there were any.
bool restore_preloads();

/// This program, which the file that users call has started.
inline constexpr const char* main_program = "hookcheck-main";

/// The path of one of the files that are installed for the command. It throws if that is missing.
std::string own_file(const std::string& name);

/// One line on standard error, in which text from outside stays text.
void complain(const std::string& message);

/// False, after a complaint, if standard output did not take it.
bool print(std::string_view words);
