// One telling of one crash: what one handler, debugger or checker printed of it.
#pragma once

#include <hookcheck/detail/verdict/evidence.hpp>
#include <string>
#include <vector>

namespace triage {

using hookcheck::detail::crash_signs;
using hookcheck::detail::remark_kind;

/// Whoever prints accounts in one format.
struct producer {
  const char* name;
  bool starts_in_handler = false;
  bool marks_pids = false;        ///< each of its lines has one
  bool passes_signal_on = false;  ///< so that another account of the same crash may follow
  bool sees_overflow = false;
  bool marks_handlers = false;
  bool looks_afterwards = false;  ///< at a crash that another may have told of
};

struct log_frame {
  std::string object;
  std::string function;
  std::string source;
  std::uint64_t instruction = 0;
  std::uint64_t in_object = 0;
  std::uint64_t in_function = 0;
};

enum class standing : unsigned char {
  crash,
  fragment,  ///< frames without their start: shown only if the log has no crash
  epitaph,   ///< a shell's or launcher's line: shown only if the log has not even a fragment
  harmless   ///< a backtrace at a breakpoint, or of a rank that was told to stop
};

inline constexpr std::size_t most_frames = 40;

struct account {
  const producer* by = nullptr;
  standing counts_as = standing::crash;
  std::uint64_t place = 0;  ///< among all accounts, from 1
  std::uint64_t line = 0;
  long rank = -1;
  long pid = 0;
  std::uint64_t follows = 0;  ///< the `place` of the account that ends right before this one

  int signal = 0;
  remark_kind remark = remark_kind::none;
  const crash_signs* speaker = nullptr;
  std::string words;
  std::vector<log_frame> frames;
  std::vector<std::string> damage;
  std::string script_place;
  bool is_stack_overflow = false;
  bool is_launcher = false;
  bool is_from_outside = false;

  bool is_whole = false;          ///< it got to its end mark, to `main`, or past `most_frames`
  std::uint64_t lost_frames = 0;  ///< by their numbers
  std::uint64_t next_number = 0;

  // For the readers, while the account is open.
  bool is_muted = false;  ///< the frames that come now are another thread's
  long thread = 0;
};

/// It points into `told`.
hookcheck::detail::crash_evidence evidence_of(const account& told,
                                              hookcheck::detail::arena& memory);

}  // namespace triage
