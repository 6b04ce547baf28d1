// Getting the report of a failure to its reader, whatever the program has done to its streams.
#pragma once

#include "../self_check/destination.hpp"
#include "../sys/error_mark.hpp"
#include "../sys/run_stream.hpp"
#include "../sys/standby.hpp"
#include "job.hpp"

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

/// Whether the program has made its standard error a pipe or a file without a name, as one does
/// that captures output. If it meant to read that itself, it may not live to do so.
inline bool is_error_stream_captured(const kept_streams& kept) {
  const file_identity now = identity_of(STDERR_FILENO);
  return kept.error.type != 0 && !is_same_file(now, kept.error) && is_error_stream_in_place() &&
         (now.type == S_IFIFO || now.type == S_IFSOCK || (now.type == S_IFREG && !now.has_name));
}

/// Whoever has started the job with `/dev/null` has asked for silence. A script within it has not.
inline bool reaches_user(const destination& to, text report) {
  const file_identity now = identity_of(STDERR_FILENO);
  if (to.streams.error.is_null_device && (now.is_null_device || now.type == 0)) {
    return run_error_stream().empty() || same(run_error_stream(), silenced_stream) ||
           write_to_run_error(report);
  }
  if (!is_error_stream_captured(to.streams))
    return write_to_user(to, report) || write_to_run_error(report);
  const bool is_copied =
      write_to_first_error(to.streams, report) == 0 || write_to_run_error(report);
  return write_for_reader(STDERR_FILENO, report) == 0 || is_copied;
}

/// A report that no stream takes is left where a core file would be.
inline void write_to_user_or_file(const destination& to, text report) {
  if (reaches_user(to, report)) return;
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

/// Looking up source lines takes long, and the process may be ended meanwhile. So while `look_up()`
/// runs, another process stands by with the violation as it reads without them.
template <class LookUp>
void with_violation_standing_by(const destination& to, text words, text json, LookUp look_up) {
  auto deliver_bare = [&] {
    arena memory;
    deliver_violation(memory, to, words, json);
  };
  standby_process standby;
  if (!words.empty() && !runs_in_emulator()) standby.start(deliver_bare);
  look_up();
}

/// Tells `hookcheck run --error-exitcode`. It comes before the report, which may have to wait.
inline void mark_failure() {
  if (auxiliary_value(AT_SECURE) == 0) mark_error(variable_at_start(error_mark_variable).data());
}

HOOKCHECK_DETAIL_COLD_END
