// The public types of a report's findings. Their strings and ranges are the report's.
#pragma once

#include <string_view>

#include "../sys/range.hpp"

HOOKCHECK_DETAIL_RELEASE_BEGIN

enum class severity : unsigned char { note, warning, error };

struct cure {
  std::string_view words;
  std::string_view price;  ///< what is lost by it; may be empty
  bool is_command;         ///< `words` is a whole line for bash, and else advice
};

struct finding {
  std::string_view id;
  severity level;
  std::string_view summary;  ///< free of addresses and counts, so that it is equal on all ranks
  std::string_view risk;
  std::string_view where;  ///< the ranks that have it, in the report of a whole job
  range<std::string_view> layers;
  range<std::string_view> entry_points;
  range<std::string_view> routes;
  range<std::string_view> evidence;
  range<cure> cures;
  bool repaired = false;  ///< it was an error, and the lost events are now passed on
};

HOOKCHECK_DETAIL_RELEASE_END

HOOKCHECK_DETAIL_BEGIN

inline std::size_t count_of(range<finding> findings, severity level) {
  std::size_t count = 0;
  for (const finding& each : findings) count += each.level == level ? 1 : 0;
  return count;
}

HOOKCHECK_DETAIL_END
