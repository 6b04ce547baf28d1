// Printing a finding once, also when a launch script and its program both have it. `run` sets a
// variable to a row of dashes, which each process fills in place and its children inherit.
#pragma once

#include <cstdlib>
#include <cstring>
#include <hookcheck/detail/model/result.hpp>

inline constexpr const char* seen_variable = "HOOKCHECK_DETAIL_SEEN";
inline constexpr std::size_t seen_mark_size = 8;
inline constexpr std::size_t seen_row_size = 24 * seen_mark_size;

inline bool is_first_sighting(const hookcheck::finding& found) {
  using namespace hookcheck::detail;
  static char own_row[seen_row_size + 1];
  static char* const row = [] {
    char* inherited = std::getenv(seen_variable);
    if (inherited != nullptr && std::strlen(inherited) == seen_row_size) return inherited;
    return static_cast<char*>(std::memset(own_row, '-', seen_row_size));
  }();
  std::uint64_t hash = digest(found.summary, digest(name_of(found.level)));
  char mark[seen_mark_size];
  for (char& letter : mark) {
    letter = static_cast<char>('a' + hash % 26);
    hash /= 26;
  }
  for (std::size_t at = 0; at < seen_row_size; at += sizeof mark) {
    if (std::memcmp(row + at, mark, sizeof mark) == 0) return false;
    if (row[at] != '-') continue;
    std::memcpy(row + at, mark, sizeof mark);
    break;
  }
  return true;
}
