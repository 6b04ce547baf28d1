// What the reader of one format is, and the pieces of syntax that several formats share.
#pragma once

#include <algorithm>
#include <nlohmann/json_fwd.hpp>
#include <utility>

#include "assembler.hpp"
#include "frame_text.hpp"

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

bool starts_with_anchor(string_view text, string_view phrase);

// In readers/.
reader backtrace_reader();
reader checkers_reader();
reader gdb_reader();
reader headings_reader();
reader hookcheck_reader();
reader intel_fortran_reader();
reader messages_reader();
reader open_mpi_reader();
reader python_reader();
reader saved_json_reader();
reader tvm_reader();
reader ucx_reader();

/// False if `found` is no violation of ours.
bool read_saved_violation(const nlohmann::json& found, const origin& from, assembler& records);

/// "SIGSEGV" or "Segmentation fault". A signal that is not fatal is `SIGTERM`, and none is 0.
int take_signal_name(cursor& in);

/// 0 if there is none.
int take_signal_number(cursor& in);

/// A pid or a rank; 0 if there is none.
inline long take_id(cursor& in) {
  return static_cast<long>(in.take_number().value_or(0) % 100000000);
}

/// "hook-layer"
bool take_verdict_kind(cursor& in, verdict_kind& kind);

/// "0x7f12", which `then` must follow.
std::optional<std::uint64_t> take_address(cursor& in, string_view then);

/// The signal's code and the fault's address, if words for them come soon.
void take_cause(cursor& in, crash_record& record);

/// Without gaps, and without the bytes that are no part of any name.
std::string tidy_name(string_view raw);

/// The same for the file's own name. Its folder is left as it is.
std::string tidy_path(std::string raw);

/// A symbol as `hookcheck::crash` would print it.
std::string tidy_symbol(string_view raw);

/// `all`, and the layers' messages of one sort.
std::vector<abort_message> with_layers(std::vector<abort_message> all, text crash_signs::*sort,
                                       message_kind kind);

/// What a layer or a runtime says before `abort`, and the layers' warnings.
const std::vector<abort_message>& abort_messages();

/// Takes the first of `known` that comes next; else null.
const abort_message* take_message(cursor& in, const std::vector<abort_message>& known);

void set_message(crash_record& record, const abort_message& said);

}  // namespace triage
