// What the reader of one format is, and the pieces of syntax that several formats share.
#pragma once

#include <algorithm>
#include <utility>

#include "assembler.hpp"

namespace triage {

inline constexpr string_view any_initial = "any";

struct reader {
  const producer* by;

  /// What a piece starts with that can open a record: four non-space letters or more, or "#" for
  /// a numbered frame. From the sixth letter on, "%" stands for a number.
  std::vector<string_view> anchors;

  /// The letters with which its other pieces can start, or `any_initial`.
  string_view initials;

  /// Takes one piece at `in`, or returns false; `in` is then of no more use. It is called at each
  /// anchor, and at each word with one of the initials while its producer has more to tell.
  bool (*read)(cursor& in, const origin& from, assembler& records);
};

// One file each, in readers/.
reader asan_reader();
reader bare_frames_reader();
reader exit_notice_reader();
reader gdb_reader();
reader gfortran_reader();
reader glibc_reader();
reader hookcheck_reader();
reader intel_fortran_reader();
reader mvapich_reader();
reader open_mpi_reader();
reader python_reader();
reader saved_json_reader();
reader ucx_reader();
reader valgrind_reader();
reader warning_reader();

/// "SIGSEGV" or "Segmentation fault". A signal that is not fatal is `SIGTERM`, and none is 0.
int take_signal_name(cursor& in);

/// 0 if there is none.
int take_signal_number(cursor& in);

/// "0x7f12", which `then` must follow.
std::optional<std::uint64_t> take_address(cursor& in, string_view then);

/// "./app(solve+0x1a) [0x55d3a0c011b4]", as glibc's `backtrace_symbols` prints a frame.
std::optional<log_frame> take_symbol_line(cursor& in);

/// A function as a debugger prints it, up to its parameters or its file. "??" is an empty name.
std::optional<std::string> take_function(cursor& in);

/// Passes "(...)", with all that is nested in it.
bool skip_parentheses(cursor& in);

/// "src/solve.c:12"
std::optional<std::string> take_source(cursor& in);

/// Without gaps, and without the bytes that are no part of any name.
std::string tidy_name(string_view raw);

/// The same for the file's own name. Its folder is left as it is.
std::string tidy_path(std::string raw);

/// A symbol as `hookcheck::crash` would print it.
std::string tidy_symbol(string_view raw);

/// The layers' messages of one sort.
std::vector<abort_message> layers_messages(string_view crash_signs::*sort, message_kind kind);

/// What an allocator or a runtime says before `abort`.
const std::vector<abort_message>& abort_messages();

/// Takes the first of `known` that comes next; else null.
const abort_message* take_message(cursor& in, const std::vector<abort_message>& known);

/// The same for the heap bugs that checkers report.
const abort_message* take_checkers_report(cursor& in);

void set_message(crash_record& record, const abort_message& said);

}  // namespace triage
