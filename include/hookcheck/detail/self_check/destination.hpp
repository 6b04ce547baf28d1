// Where a report goes.
#pragma once

#include "options.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Expands `%h`, `%p`, `%r` and `%%`. A process without a launcher is rank 0.
inline text expand_path(arena& memory, text pattern) {
  writer out{memory};
  while (!pattern.empty()) {
    out.add(take_until(pattern, "%"));
    if (starts_with(pattern, "h")) out.add(copy(memory, system_names().nodename));
    if (starts_with(pattern, "p")) out.add("{}", {process_id()});
    if (starts_with(pattern, "r")) out.add("{}", {launcher_rank() < 0 ? 0 : launcher_rank()});
    if (starts_with(pattern, "%")) out.add('%');
    pattern = after(pattern, 1);
  }
  return out.result();
}

/// For options that are used later, when the program may have changed its directory or its title.
[[gnu::noinline]] inline options kept_options(arena& memory, options asked) {
  writer path{memory};
  if (!asked.output.empty() && !same(asked.output, "-") && !starts_with(asked.output, "/")) {
    for (const char letter : working_directory(memory))
      path.add(letter == '%' ? "%%" : text{&letter, 1});
    path.add('/');
  }
  path.add(asked.output);
  asked.output = path.result();
  asked.ignored = copy(memory, asked.ignored);
  return asked;
}

/// Under a launcher a redirected stream still looks like a terminal.
inline bool wants_colour(const options& asked) {
  const bool standard_output = same(asked.output, "-");
  return (asked.output.empty() || standard_output) && variable_at_start("NO_COLOR").empty() &&
         !same(variable_at_start("TERM"), "dumb") && launcher_rank() < 0 &&
         is_terminal(standard_output ? STDOUT_FILENO : STDERR_FILENO);
}

/// One write, to the end of the file, so that ranks and runs that share a path lose nothing.
/// Returns 0 or an `errno`.
inline int append_to_file(const char* path, text report) {
  const file target{path, O_WRONLY | O_CREAT | O_APPEND};
  return target.is_open() ? write_all(target.descriptor(), report) : errno;
}

/// False, after a complaint, if the `output` that was asked for does not take it.
[[gnu::noinline]] inline bool write_to_output(arena& memory, text output, text report) {
  const bool is_stream = same(output, "-");
  const text place = is_stream ? "standard output" : expand_path(memory, output);
  const int failure = is_stream ? write_output(report) : append_to_file(place.data(), report);
  if (failure != 0) {
    complain(memory, "cannot write to {}: {}; the report follows",
             {place, error_words(memory, failure)});
  }
  return failure == 0;
}

[[gnu::noinline]] inline void deliver(arena& memory, const options& asked, text report) {
  if (asked.output.empty() || !write_to_output(memory, asked.output, report)) write_error(report);
}

HOOKCHECK_DETAIL_PLAIN_END
