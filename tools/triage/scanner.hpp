// Finding the pieces of crashes in a stream of text. Other text is passed over at the speed of a
// search for the readers' anchors.
#pragma once

#include "reader.hpp"

namespace triage {

class scanner {
 public:
  explicit scanner(assembler& records);

  /// Takes the next part of the log, as UTF-8 or any other superset of ASCII.
  void feed(string_view bytes);
  void finish();

  std::uint64_t lines() const { return lines_; }

 private:
  void scan(std::size_t limit);
  void blank_out_prefixes_near(std::size_t place);

  bool follows_last_piece(const char* start) const;
  bool read_piece(unsigned candidates);
  std::uint64_t line_at(std::size_t place);

  assembler& records_;
  std::string window_;
  std::size_t cleaned_ = 0;
  std::size_t unprefixed_ = 0;
  std::size_t at_ = 0;
  std::size_t last_end_ = 0;  ///< of the last piece that a reader took

  std::size_t counted_ = 0;
  std::uint64_t lines_ = 1;  ///< the number of the line at `counted_`
};

}  // namespace triage
