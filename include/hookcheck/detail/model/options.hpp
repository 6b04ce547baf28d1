// What the flags and the variables have asked for.
#pragma once

#include <string_view>

#include "../sys/namespace.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

enum class mode : unsigned char { warn, strict, report, only, off };
enum class depth : unsigned char { on, thorough, off };

/// Its texts are borrowed from `argv` or the environment.
struct options {
  mode chosen = mode::warn;
  bool json = false;
  std::string_view output;
  std::string_view ignored;  ///< ids of findings and violations, with commas between
  bool bad_flag = false;
  bool repairs = false;
  long time_limit = 60;  ///< of the transfer trial, in seconds
  depth level = depth::on;
  std::string_view watch;  ///< a valid id, or empty
  bool keeps_going = false;
  bool lists_usage = false;
  bool fills = false;  ///< new blocks, with signalling NaN
};

HOOKCHECK_DETAIL_PLAIN_END
