// What one handler, debugger or checker printed of one crash.
#pragma once

#include <hookcheck/detail/incident/fault_frame.hpp>
#include <hookcheck/detail/incident/verdict.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cursor.hpp"

namespace triage {

enum format_trait : unsigned {
  starts_in_handler = 1,
  marks_pids = 2,        ///< each of its lines has one
  passes_signal_on = 4,  ///< so that another record of the same crash may follow
  sees_overflow = 8,
  marks_handlers = 16,
  looks_afterwards = 32,    ///< at a crash that another may have told of
  has_plain_frames = 64,    ///< which are read like those of `anyone`
  repeats_top_frame = 128,  ///< where the program stops, and again in the backtrace
};

/// Whoever prints records in one format.
struct producer {
  const char* name;
  unsigned traits = 0;

  bool does(format_trait it) const { return (traits & it) != 0; }
};

inline constexpr producer anyone{"unknown", starts_in_handler | has_plain_frames};
inline constexpr producer own_report{"hookcheck",
                                     passes_signal_on | sees_overflow | marks_handlers};
inline constexpr producer ucx{"UCX", starts_in_handler | passes_signal_on};
inline constexpr producer gdb{
    "gdb", marks_handlers | looks_afterwards | has_plain_frames | repeats_top_frame};

/// Whoever prints a message before `abort`.
inline constexpr producer before_abort{"message", passes_signal_on};

/// What hookcheck's own report says of a crash. That is not judged again.
struct saved_crash {
  arena memory;
  verdict made{};
  bool lacks_function = false;  ///< as the text does
  std::uint64_t count = 1;
  std::uint64_t cut_short = 0;
  std::vector<std::uint64_t> ranks;
};

using log_frame = basic_frame<std::string>;

list<frame> views_of(const std::vector<log_frame>& frames, arena& memory);

/// The guard's record, as far as a saved report has it.
struct saved_violation {
  arena memory;
  violation it{};
  host_facts host{};
  bool has_all_stacks = false;  ///< it was saved as JSON, and not as rows

  /// With a copy of its strings.
  void add(list<frame>& stack, frame one) {
    for (text* words : {&one.object, &one.function, &one.source, &one.build_id})
      *words = copy(memory, *words);
    stack.push(memory, one);
  }
};

enum class record_kind : unsigned char {
  crash,
  fragment,     ///< frames without their start or signal: shown only if the log has no crash
  exit_notice,  ///< a shell's or launcher's line: shown only if the log has not even a fragment
  bystander,    ///< another thread, or a rank that was told to stop: shown if it hangs in a hook
  harmless      ///< a backtrace at a breakpoint, or of a leak
};

inline constexpr std::size_t most_frames = 40;

struct crash_record {
  const producer* by = nullptr;
  const producer* first_by = nullptr;  ///< of all who told of this death
  record_kind counts_as = record_kind::crash;
  std::uint64_t place = 0;  ///< among all records, from 1
  std::size_t log = 0;
  std::uint64_t line = 0;
  long rank = -1;
  long pid = 0;
  std::uint64_t follows = 0;  ///< the `place` of the record that ends right before this one

  int signal = 0;
  fault_code code{};
  std::uint64_t fault_address = 0;
  std::string program;
  std::string refused_library;
  message_kind message = message_kind::none;
  const layer* speaker = nullptr;
  std::string words;
  std::vector<std::string> other_words;  ///< of other processes, on the same event
  std::vector<log_frame> frames;
  std::vector<std::string> damage;  ///< the rows of `violated`
  std::shared_ptr<saved_violation> violated;
  std::shared_ptr<const saved_crash> saved;
  std::string script_place;
  bool is_stack_overflow = false;
  bool is_launcher = false;
  bool is_from_outside = false;

  bool lacks_start = false;
  bool is_whole = false;           ///< it got to its end mark, to `main`, or past `most_frames`
  std::uint64_t lost_frames = 0;   ///< by their numbers
  std::uint64_t stray_frames = 0;  ///< lines that look like frames, and were not read
  std::uint64_t next_number = 0;

  // For the readers, while the record is open.
  bool is_muted = false;           ///< the frames that come now are another thread's
  bool is_only_mentioned = false;  ///< its signal was only mentioned
  bool is_numbered = false;
  bool has_frame_sizes = false;  ///< before the names, as Abseil prints them
  bool is_reversed = false;      ///< the outermost frame comes first
  struct {
    int signal = 0;
    long thread = 1;  ///< a debugger's number for it, or its negated id
  } stop;
  std::optional<std::uint64_t> awaited_frame;  ///< the number of one whose text is still to come
  std::uint64_t call_path = 0;                 ///< a hash of the frames so far
};

/// It points into `record`.
incident incident_of(const crash_record& record, arena& memory);

verdict verdict_of(const crash_record& record, const incident& crash, arena& memory);

}  // namespace triage
