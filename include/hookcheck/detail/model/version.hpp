// A library's version, as far as it can be told.
#pragma once

#include "../sys/text.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The first two numbers of a version, in an order that can be compared.
constexpr unsigned release_number(std::uint64_t first, std::uint64_t second) {
  return static_cast<unsigned>(first * 1000 + second);
}

inline constexpr unsigned no_last_release = ~0U;

struct version {
  text spelling;  ///< empty if nothing is known
  unsigned oldest = 0;
  unsigned newest = no_last_release;
};

/// From a library's own version string, of which only the leading digits and dots are taken.
[[gnu::noinline]] inline version parse_version(arena& memory, text given) {
  std::size_t size = 0;
  while (size < given.size() && (is_digit(given[size]) || given[size] == '.')) ++size;
  if (size == 0) return {};
  text rest = given;
  const std::uint64_t first = take_number(rest);
  rest = after(rest, 1);
  const unsigned number = release_number(first, take_number(rest));
  return {copy(memory, {given.data(), size}), number, number};
}

HOOKCHECK_DETAIL_PLAIN_END
