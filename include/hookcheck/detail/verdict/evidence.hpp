// What is known of one crash, from the dying process or from a log.
#pragma once

#include <signal.h>

#include "../guard/types.hpp"
#include "../model/layer.hpp"

HOOKCHECK_DETAIL_BEGIN

struct fatal_signal {
  int number;
  const char* name;
};

inline constexpr fatal_signal fatal_signals[] = {{SIGSEGV, "SIGSEGV"},
                                                 {SIGBUS, "SIGBUS"},
                                                 {SIGILL, "SIGILL"},
                                                 {SIGFPE, "SIGFPE"},
                                                 {SIGABRT, "SIGABRT"}};
inline constexpr std::size_t fatal_signal_count = sizeof fatal_signals / sizeof *fatal_signals;

/// Its place in `fatal_signals`, or `fatal_signal_count`.
inline std::size_t index_of_signal(int number) {
  std::size_t index = 0;
  while (index < fatal_signal_count && fatal_signals[index].number != number) ++index;
  return index;
}

inline bool is_fatal_signal(int number) { return index_of_signal(number) < fatal_signal_count; }

inline text name_of_signal(int number) {
  if (number == SIGTERM) return "SIGTERM";
  return is_fatal_signal(number) ? fatal_signals[index_of_signal(number)].name : "";
}

enum class message_kind : unsigned char {
  none,
  diagnostic,  ///< an allocator or a checker has found damage
  hook_warning,
  hook_failure,   ///< a hook has ended the process
  dangling_hook,  ///< the fault was the call of one; the words name the entry point
  other
};

/// What a process printed before it died.
struct abort_message {
  message_kind kind;
  const layer* speaker;
  text words;
};

/// Why an access faulted, by the signal's code.
enum class fault_code : unsigned char {
  unknown,
  unmapped,
  denied,  ///< the page is mapped, but not for this access
  no_page  ///< the file behind the mapping has no page there
};

struct crash_evidence {
  int signal;
  list<frame> frames;      ///< the innermost first
  bool starts_in_handler;  ///< the first frames may be those of whoever printed them
  bool marks_handlers;     ///< the frames by which a handler returns are all known
  bool lacks_innermost;
  bool is_from_outside;  ///< another process sent the signal
  bool may_be_heap_pointer;
  bool knows_stack;
  bool is_stack_overflow;
  bool is_launcher;
  abort_message said;
  list<text> damage;  ///< the guard's rows on a damaged block
  guard::violation_kind damage_kind;
  text damage_step;    ///< the guard's own next step
  text script_place;   ///< where an interpreter was
  text command;        ///< shell words that start the program
  list<text> missing;  ///< what the source of this evidence lacks

  // Of a log. The handler has better ways to what these tell.
  text printer;  ///< whose backtrace it is
  text program;  ///< its path, where that is printed apart from the frames
  std::uint64_t fault_address;
  fault_code code;
  std::uint64_t unread_frames;
  bool lacks_callers;  ///< only the place of the fault is known
  bool is_in_job;      ///< the process was one of several under a launcher
};

HOOKCHECK_DETAIL_END
