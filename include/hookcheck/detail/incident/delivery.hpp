// Getting the report of a failure to its reader, whatever the program has done to its streams.
#pragma once

#include "../self_check/destination.hpp"
#include "../sys/error_mark.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// It is kept from the start, in a shared state. Valid while all zeros.
struct destination {
  bool json;
  char output[4096];
  kept_streams streams;
};

inline void keep_output(destination& into, arena& memory, const options& asked) {
  into.json = asked.json;
  if (asked.output.empty()) return;
  // `copy` can throw, and would link the C++ runtime's pool for exceptions, which takes heap.
  const text path = kept_options(memory, asked).output;
  std::memcpy(into.output, path.data(),
              path.size() < sizeof into.output ? path.size() : sizeof into.output - 1);
}

/// To standard error. If the program has closed that, or silenced it, then to where it was.
[[gnu::noinline]] inline bool write_to_user(const destination& to, text words) {
  const bool is_silenced = identity_of(STDERR_FILENO).is_null_device && to.streams.error.type != 0;
  int failure = EBADF;
  if (!is_silenced && is_error_stream_in_place()) failure = write_for_reader(STDERR_FILENO, words);
  if (failure == 0 || writes_to(STDERR_FILENO, to.streams.error))
    return failure == 0 || is_silenced;
  return write_to_first_error(to.streams, words) == 0;
}

/// A report that no stream takes is left where a core file would be.
inline void write_to_user_or_file(const destination& to, text report) {
  if (write_to_user(to, report)) return;
  char path[128] = {};
  writer{path, sizeof path}.add("hookcheck-{}-{}.txt", {system_names().nodename, process_id()});
  append_to_file(path, report);
}

/// False if no output was asked for, or if it does not take the report.
inline bool save_report(arena& memory, const destination& to, text report) {
  return to.output[0] != 0 && write_to_output(memory, to.output, report);
}

inline bool is_output_the_error_stream(arena& memory, const destination& to) {
  const file_identity error = identity_of(STDERR_FILENO);
  if (same(to.output, "-")) return writes_to(STDOUT_FILENO, error);
  return writes_to(file{expand_path(memory, to.output).data(), O_WRONLY}.descriptor(), error);
}

/// The guard's `words` go to the user in any case, and to the output unless that is for JSON.
[[gnu::noinline]] inline void deliver_violation(arena& memory, const destination& to, text words,
                                                text json) {
  const bool is_saved = save_report(memory, to, json.empty() ? words : json);
  if (!is_saved) write_to_user_or_file(to, words);
  if (!is_saved && !json.empty()) write_to_user_or_file(to, json);
  if (is_saved && (!json.empty() || !is_output_the_error_stream(memory, to)))
    write_to_user(to, words);
}

/// A line of the guard's that is no violation. A file of JSON gets none.
inline void deliver_note(arena& memory, const destination& to, text words) {
  const bool is_saved = !to.json && save_report(memory, to, words);
  if (!is_saved || !is_output_the_error_stream(memory, to)) write_to_user(to, words);
}

/// Tells `hookcheck run --error-exitcode`. It comes before the report, which may have to wait.
inline void mark_failure() {
  if (!is_privileged()) mark_error(variable_at_start(error_mark_variable).data());
}

HOOKCHECK_DETAIL_COLD_END
