// What `self_check` prints and returns in each mode.
#pragma once

#include <optional>

#include "../render/json.hpp"
#include "../render/text.hpp"
#include "destination.hpp"
#include "flags.hpp"
#include "repairing.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline result without_ignored(arena& memory, const result& whole, const options& asked) {
  result kept = whole;
  kept.findings = {};
  for (const finding& each : whole.findings) {
    if (lists(asked.ignored, each.id)) {
      ++kept.ignored;
    } else {
      kept.findings.push(memory, each);
    }
  }
  return kept;
}

inline bool prints_everything(const options& asked) {
  return asked.chosen == mode::report || asked.chosen == mode::only;
}

inline bool is_worth_printing(const result& report, const options& asked) {
  for (const finding& each : report.findings) {
    if (is_alarm_or_repair(each)) return true;
  }
  return prints_everything(asked);
}

inline std::optional<int> exit_code(const options& asked, bool has_error) {
  if (asked.bad_flag) return 2;
  if (asked.chosen == mode::only || (asked.chosen == mode::strict && has_error))
    return has_error ? 1 : 0;
  return std::nullopt;
}

/// The full report of `done`, which is null if there was no memory for it.
inline text render_whole(arena& memory, const inspection* done, bool json) {
  text words = done == nullptr ? ""
               : json          ? render_json(memory, done->outcome)
                               : render_text(memory, done->outcome, true, false);
  if (done == nullptr || memory.exhausted()) return json ? no_memory_json : no_memory_text;
  words.remove_suffix(json ? 1 : 0);
  return words;
}

inline text render_as_asked(arena& memory, const result& report, const options& asked, bool full) {
  return asked.json ? render_json(memory, report)
                    : render_text(memory, report, full, wants_colour(asked));
}

/// Prints `done`, which is null if there was no memory for it, and says whether it has an error.
[[gnu::noinline]] inline bool print_report(const inspection* done, const options& asked) {
  arena memory;
  const result report = done == nullptr ? result{} : without_ignored(memory, done->outcome, asked);
  bool has_error = false;
  if (done != nullptr) {
    for (const finding& each : done->outcome.findings) {
      has_error = has_error || (each.level == severity::error && !lists(asked.ignored, each.id));
    }
    if (!has_error && !is_worth_printing(report, asked)) return false;
    const text words = render_as_asked(memory, report, asked, prints_everything(asked));
    if (!memory.exhausted()) {
      deliver(memory, asked, words);
      return has_error;
    }
  }
  if (has_error) {
    write_error("hookcheck: found an error, and has no memory to describe it\n");
  } else if (prints_everything(asked)) {
    const int stream = same(asked.output, "-") ? STDOUT_FILENO : STDERR_FILENO;
    write_all(stream, asked.json ? no_memory_json : no_memory_text);
    if (asked.json) write_all(stream, "\n");
  }
  return has_error;
}

[[gnu::noinline]] inline std::optional<int> run_self_check(int& argc, char** argv) {
  const errno_keeper keep_errno;
  const options asked = read_options(argc, argv);
  if (asked.bad_flag || asked.chosen == mode::off) return exit_code(asked, false);
  inspection* done = inspect_as_asked(nullptr, asked);
  const bool has_error = print_report(done, asked);
  release(done);
  return exit_code(asked, has_error);
}

HOOKCHECK_DETAIL_PLAIN_END
