// From the bytes of a log to its crashes.
#pragma once

#include "scanner.hpp"
#include "tally.hpp"
#include "utf8_text.hpp"

namespace triage {

struct findings {
  std::vector<group> crashes;
  std::vector<std::string> logs;  ///< their names, if there are several
  std::uint64_t lines;
  std::uint64_t left_out;
  int other_signal;
  std::uint64_t idle_threads;
  std::uint64_t unreadable_line;  ///< of the first saved report that could not be read, or 0
};

/// What a file is that starts with `start` and is no log, with what to do about it; else empty.
std::string describe_foreign_file(string_view start, const std::string& path);

class log_reader {
 public:
  log_reader();

  /// The first part has the byte-order mark, if there is one.
  void feed(string_view bytes);

  /// In place of `feed`, for a log whose reports have been parsed already. False if one is not
  /// known.
  bool take_violations(const nlohmann::json& violations, std::uint64_t line);

  /// What is fed from now on is another log.
  void end_log();
  findings finish();

 private:
  tally tally_;
  assembler records_{[this](crash_record&& record) { tally_.add(std::move(record)); }};
  std::optional<scanner> scanner_{records_};
  std::uint64_t lines_ = 0;
  std::uint64_t last_line_taken_ = 0;  ///< by `take_violations`, of this log
  utf8_text text_;
};

std::string render_text(const findings& found, bool colour);
/// In the guard's own words, for findings that were all given to `take_violations`.
std::string render_violations(const findings& found, bool colour);
std::string render_json(const findings& found);

}  // namespace triage
