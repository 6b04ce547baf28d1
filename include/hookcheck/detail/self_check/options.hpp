// The flags of `self_check`, and their twins in the environment.
#pragma once

#include "../render/escape.hpp"
#include "../sys/streams.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

enum class mode : unsigned char { warn, strict, report, only, off };

struct options {
  mode chosen = mode::warn;
  bool json = false;
  text output;   ///< borrowed from `argv` or the environment, like `ignored`
  text ignored;  ///< finding ids, with commas between
  bool bad_flag = false;
  bool repairs = false;
  long time_limit = 60;  ///< of the transfer trial, in seconds
};

// Each reader returns what would be valid, or nothing if it took the value.

inline text read_mode(options& into, text value) {
  constexpr struct {
    const char* name;
    mode meant;
  } modes[] = {{"warn", mode::warn},
               {"strict", mode::strict},
               {"report", mode::report},
               {"only", mode::only},
               {"off", mode::off}};
  for (const auto& each : modes) {
    if (!same(each.name, value)) continue;
    into.chosen = each.meant;
    return "";
  }
  return "the modes are warn, strict, report, only and off";
}

inline text read_format(options& into, text value) {
  if (!same(value, "text") && !same(value, "json")) return "the formats are text and json";
  into.json = same(value, "json");
  return "";
}

inline text read_output(options& into, text value) {
  bool valid = !value.empty();
  for (std::size_t at = 0; at < value.size(); ++at) {
    if (value[at] == '%') valid = valid && ++at < value.size() && contains("hpr%", {&value[at], 1});
  }
  if (!valid)
    return "give a path, in which %h, %p and %r are host, pid and rank and %% is %, or - for "
           "standard output";
  into.output = value;
  return "";
}

inline text read_ignored(options& into, text value) {
  into.ignored = value;
  return "";
}

inline text read_repair(options& into, text value) {
  if (!same(value, "0") && !same(value, "1")) return "the values are 1 and 0";
  into.repairs = same(value, "1");
  return "";
}

inline text read_time_limit(options& into, text value) {
  const std::uint64_t seconds = value.size() <= 6 ? take_number(value) : 0;
  if (seconds == 0 || !value.empty()) return "give a number of seconds, from 1 to 999999";
  into.time_limit = static_cast<long>(seconds);
  return "";
}

struct option {
  const char* flag;
  const char* variable;
  text (*read)(options&, text value);
  const char* bare = nullptr;  ///< what the flag means without a value, if it may have none
};

inline constexpr option known_options[] = {
    {"--hookcheck", "HOOKCHECK", read_mode, "only"},
    {"--hookcheck-format", "HOOKCHECK_FORMAT", read_format},
    {"--hookcheck-output", "HOOKCHECK_OUTPUT", read_output},
    {"--hookcheck-ignore", "HOOKCHECK_IGNORE", read_ignored},
    {"--hookcheck-repair", "HOOKCHECK_REPAIR", read_repair, "1"},
    {"--hookcheck-time-limit", "HOOKCHECK_TIME_LIMIT", read_time_limit},
};

[[gnu::noinline]] inline void complain(arena& memory, const char* pattern, pieces values) {
  const text words = printable(memory, format(memory, pattern, values));
  write_error(format(memory, "hookcheck: {}\n", {words}));
}

/// With `names_faults`, a bad variable is named. It is ignored either way.
inline options read_variables(arena& memory, bool names_faults) {
  options read;
  for (const option& known : known_options) {
    const text value = variable_at_start(known.variable);
    const text valid = value.empty() || is_privileged() ? "" : known.read(read, value);
    if (!valid.empty() && names_faults)
      complain(memory, "ignoring {}='{}': {}", {known.variable, value, valid});
  }
  return read;
}

HOOKCHECK_DETAIL_COLD_END
