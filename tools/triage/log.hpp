// From the bytes of a log to its crashes.
#pragma once

#include "scanner.hpp"
#include "tally.hpp"

namespace triage {

struct findings {
  std::vector<group> crashes;
  std::vector<std::string> logs;  ///< their names, if there are several
  std::uint64_t lines;
  std::uint64_t left_out;
  int other_signal;
  std::uint64_t idle_threads;
};

/// What a file is that starts with `start` and is no log, with what to do about it; else empty.
std::string describe_foreign_file(string_view start, const std::string& path);

class log_reader {
 public:
  log_reader();

  /// The first part decides the encoding, and should have a few hundred bytes if the log has.
  void feed(string_view bytes);

  /// What is fed from now on is another log.
  void end_log();
  findings finish();

 private:
  enum class encoding : unsigned char { unknown, bytes, utf16_little, utf16_big };

  void feed_utf16(string_view bytes);

  tally tally_;
  assembler ledger_{[this](crash_record&& record) { tally_.add(std::move(record)); }};
  std::optional<scanner> scanner_{ledger_};
  std::uint64_t lines_ = 0;
  encoding encoding_ = encoding::unknown;
  int odd_byte_ = -1;
  std::uint32_t high_surrogate_ = 0;
  std::string decoded_;
};

std::string render_text(const findings& found, bool colour);
std::string render_json(const findings& found);

}  // namespace triage
