// Every setting, with its flag and its variable.
#pragma once

#include "../sys/process.hpp"
#include "options.hpp"
#include "watch_id.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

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

template <bool options::*Switch>
text read_switch(options& into, text value) {
  if (!same(value, "0") && !same(value, "1")) return "the values are 1 and 0";
  into.*Switch = same(value, "1");
  return "";
}

inline text read_time_limit(options& into, text value) {
  const std::uint64_t seconds = value.size() <= 6 ? take_number(value) : 0;
  if (seconds == 0 || !value.empty()) return "give a number of seconds, from 1 to 999999";
  into.time_limit = static_cast<long>(seconds);
  return "";
}

inline text read_depth(options& into, text value) {
  if (!same(value, "on") && !same(value, "thorough") && !same(value, "off"))
    return "the depths are on, thorough and off";
  into.level = same(value, "on") ? depth::on : same(value, "off") ? depth::off : depth::thorough;
  return "";
}

inline text read_watch(options& into, text value) {
  if (watch_id id{}; !read_watch_id(value, id))
    return "a watch id is the 6 to 13 hexadecimal digits in a violation's `next` line";
  into.watch = value;
  return "";
}

inline text read_fill(options& into, text value) {
  if (!same(value, "nan")) return "the only value is nan";
  into.fills = true;
  return "";
}

struct option {
  const char* flag;  ///< of `self_check`; null for a setting of the guard
  const char* variable;
  text (*read)(options&, text value);
  const char* bare = nullptr;  ///< what the flag means without a value, if it may have none
};

inline constexpr option mode_option{"--hookcheck", "HOOKCHECK", read_mode, "only"};
inline constexpr option format_option{"--hookcheck-format", "HOOKCHECK_FORMAT", read_format};
inline constexpr option output_option{"--hookcheck-output", "HOOKCHECK_OUTPUT", read_output};
inline constexpr option ignore_option{"--hookcheck-ignore", "HOOKCHECK_IGNORE", read_ignored};
inline constexpr option repair_option{"--hookcheck-repair", "HOOKCHECK_REPAIR",
                                      read_switch<&options::repairs>, "1"};
inline constexpr option time_limit_option{"--hookcheck-time-limit", "HOOKCHECK_TIME_LIMIT",
                                          read_time_limit};
inline constexpr option depth_option{nullptr, "HOOKCHECK_GUARD", read_depth};
inline constexpr option watch_option{nullptr, "HOOKCHECK_WATCH", read_watch};
inline constexpr option keep_going_option{nullptr, "HOOKCHECK_KEEP_GOING",
                                          read_switch<&options::keeps_going>};
inline constexpr option usage_option{nullptr, "HOOKCHECK_USAGE",
                                     read_switch<&options::lists_usage>};
inline constexpr option fill_option{nullptr, "HOOKCHECK_FILL", read_fill};

inline constexpr const option* known_options[] = {
    &mode_option,       &format_option,     &output_option, &ignore_option,
    &repair_option,     &time_limit_option, &depth_option,  &watch_option,
    &keep_going_option, &usage_option,      &fill_option};

/// Calls `reject(option, value, valid)` for each bad variable, which is then ignored. It takes no
/// heap, and may be called at the first allocation. A set-uid program has no variables.
template <class Reject>
options read_variables(arena& memory, Reject reject) {
  options read;
  char** const items = is_privileged() ? nullptr : initial_environment(memory);
  for (const option* known : known_options) {
    const char* value = value_in(items, known->variable);
    if (value == nullptr || *value == 0) continue;
    const text valid = known->read(read, value);
    if (!valid.empty()) reject(*known, value, valid);
  }
  return read;
}

[[gnu::noinline]] inline options read_variables(arena& memory) {
  return read_variables(memory, [](const option& /*known*/, text /*value*/, text /*valid*/) {});
}

// `run` sets these: those of its options that no variable shows; "1" if a launcher has started it;
// the words behind its `--`, as a line for the shell; its process id; and its directory. Of a long
// command the line has only the program, and the last variable has the size and the digest of the
// arguments.
inline constexpr const char* run_options_variable = "HOOKCHECK_DETAIL_OPTIONS";
inline constexpr const char* run_launched_variable = "HOOKCHECK_DETAIL_LAUNCHED";
inline constexpr const char* run_command_variable = "HOOKCHECK_DETAIL_COMMAND";
inline constexpr const char* run_process_variable = "HOOKCHECK_DETAIL_PROCESS";
inline constexpr const char* run_directory_variable = "HOOKCHECK_DETAIL_DIRECTORY";
inline constexpr const char* run_arguments_variable = "HOOKCHECK_DETAIL_ARGUMENTS";

HOOKCHECK_DETAIL_PLAIN_END
