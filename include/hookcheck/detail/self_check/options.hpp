// The flags of `self_check`, and their twins in the environment.
#pragma once

#include <unistd.h>

#include "../model/result.hpp"
#include "../render/escape.hpp"
#include "../sys/output.hpp"
#include "../sys/process.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

enum class mode : unsigned char { warn, strict, report, only, off };

struct options {
  mode chosen = mode::warn;
  bool json = false;
  text output;   ///< borrowed from `argv` or the environment, like `ignored`
  text ignored;  ///< finding ids, with commas between
  bool bad_flag = false;
};

inline bool lists(text items, text wanted) {
  while (!items.empty()) {
    if (same(take_until(items, ", "), wanted)) return true;
  }
  return false;
}

// Each reader returns what would be valid, or nothing if it took the value.

inline text read_mode(options& into, text value, arena& /*memory*/) {
  unsigned char index = 0;
  for (text names = "warn strict report only off"; !names.empty(); ++index) {
    if (!same(take_until(names, " "), value)) continue;
    into.chosen = static_cast<mode>(index);
    return "";
  }
  return "the modes are warn, strict, report, only and off";
}

inline text read_format(options& into, text value, arena& /*memory*/) {
  if (!same(value, "text") && !same(value, "json")) return "the formats are text and json";
  into.json = same(value, "json");
  return "";
}

inline text read_output(options& into, text value, arena& /*memory*/) {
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

inline text read_ignored(options& into, text value, arena& memory) {
  list<text> ids;
  for (const char* id : finding_ids) ids.push(memory, id);
  for (text rest = value; !rest.empty();) {
    const text id = take_until(rest, ", ");
    if (!id.empty() && !ids.contains(id) && !memory.exhausted()) {
      return format(memory, "the finding ids are {}", {enumerate(memory, ids)});
    }
  }
  into.ignored = value;
  return "";
}

struct option {
  const char* flag;
  const char* variable;
  text (*read)(options&, text value, arena&);
};

inline constexpr option known_options[] = {
    {"--hookcheck", "HOOKCHECK", read_mode},
    {"--hookcheck-format", "HOOKCHECK_FORMAT", read_format},
    {"--hookcheck-output", "HOOKCHECK_OUTPUT", read_output},
    {"--hookcheck-ignore", "HOOKCHECK_IGNORE", read_ignored},
};

[[gnu::noinline]] inline void complain(arena& memory, const char* pattern, pieces values) {
  const text words = printable(memory, format(memory, pattern, values));
  write_all(STDERR_FILENO, format(memory, "hookcheck: {}\n", {words}));
}

/// False if `argument` is not ours.
inline bool read_flag(options& into, text argument, arena& memory) {
  text value = argument;
  const text flag = take_until(value, "=");
  if (!same(flag, "--hookcheck") && !starts_with(flag, "--hookcheck-")) return false;
  const bool bare = flag.size() == argument.size();
  text valid =
      "the flags are --hookcheck[=MODE], --hookcheck-format=F, --hookcheck-output=PATH and "
      "--hookcheck-ignore=IDS";
  for (const option& known : known_options) {
    if (!same(flag, known.flag)) continue;
    if (!bare || known.read == read_mode) valid = known.read(into, bare ? "only" : value, memory);
  }
  if (!valid.empty()) {
    complain(memory, "bad flag '{}': {}", {argument, valid});
    into.bad_flag = true;
  }
  return true;
}

/// Reads the variables and then the flags, which it removes from `argv`, up to a `--`.
inline options read_options(int& argc, char** argv) {
  arena memory;
  options read;
  for (const option& known : known_options) {
    const text value = variable(known.variable);
    const text valid = value.empty() || is_privileged() ? "" : known.read(read, value, memory);
    if (!valid.empty()) complain(memory, "ignoring {}='{}': {}", {known.variable, value, valid});
  }
  if (argv == nullptr || argc < 2) return read;
  int kept = 1;
  bool ours = true;
  for (int index = 1; index < argc; ++index) {
    ours = ours && argv[index] != nullptr && !same(argv[index], "--");
    if (!ours || !read_flag(read, argv[index], memory)) argv[kept++] = argv[index];
  }
  if (kept < argc) argv[kept] = nullptr;
  argc = kept;
  return read;
}

HOOKCHECK_DETAIL_COLD_END
