// Printing a finding once, also when a launch script and its program both have it. `run` sets a
// variable to a row of dashes, which each process fills in place and its children inherit.
#pragma once

#include <cstdlib>
#include <cstring>
#include <hookcheck/detail/model/result.hpp>

inline constexpr const char* seen_variable = "HOOKCHECK_DETAIL_SEEN";
inline constexpr std::size_t seen_mark_size = 8;
inline constexpr std::size_t seen_row_size = 24 * seen_mark_size;

class seen_findings {
 public:
  void inherit() {
    char* given = std::getenv(seen_variable);
    if (given != nullptr && std::strlen(given) == seen_row_size) shared_ = given;
    std::memset(row_, '-', seen_row_size);
    if (shared_ != nullptr) std::memcpy(row_, shared_, seen_row_size);
  }

  bool is_first_sighting(const hookcheck::finding& found) {
    using namespace hookcheck::detail;
    std::uint64_t hash = digest(found.summary, digest(name_of(found.level)));
    char mark[seen_mark_size];
    for (char& letter : mark) {
      letter = static_cast<char>('a' + hash % 26);
      hash /= 26;
    }
    for (std::size_t at = 0; at < seen_row_size; at += sizeof mark) {
      if (std::memcmp(row_ + at, mark, sizeof mark) == 0) return false;
      if (row_[at] != '-') continue;
      // The variable's bytes may be the program's title by now.
      if (shared_ != nullptr && std::memcmp(shared_, row_, seen_row_size) == 0)
        std::memcpy(shared_ + at, mark, sizeof mark);
      std::memcpy(row_ + at, mark, sizeof mark);
      break;
    }
    return true;
  }

 private:
  char row_[seen_row_size] = {};
  char* shared_ = nullptr;
};
