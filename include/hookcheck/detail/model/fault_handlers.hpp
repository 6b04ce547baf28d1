// The handlers of the signals that an instruction can raise, and who takes or needs them.
#pragma once

#include <signal.h>

#include "result.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

struct layer;
struct object;
struct snapshot;

inline constexpr int fault_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
inline constexpr std::size_t fault_signal_count = sizeof fault_signals / sizeof *fault_signals;

constexpr unsigned signal_bit(int number) { return 1U << number; }

/// Of a library that sets fault handlers when it is loaded, which print and let the process die.
struct fault_printing {
  text files;  ///< patterns for `matches`; empty for any other layer
  /// What keeps it from taking `signals`. It has no words if this copy takes none as things are.
  cure (*leave)(const snapshot&, const object&, unsigned signals, bool holds_one, arena&);
  /// Reads the handler that it found in place. False if that is not to be had.
  bool (*read_replaced)(const object&, int number, address& handler);
};

/// Of a language runtime that faults on purpose, and goes on from its handler.
struct fault_use {
  text files;  ///< empty for any other layer
  unsigned signals;
  const char* uses;                   ///< what the faults are for
  bool (*is_running)(const object&);  ///< null if it does not say
  /// The library that keeps its handlers in front of later ones, from its own folder.
  const char* chaining_library;
};

/// How a handler is known to let the process go on.
enum class recovery : unsigned char {
  never,  ///< it only prints
  unknown,
  opens_pages,
  jumps,
  as_runtime
};

struct fault_handler {
  address code;  ///< behind hookcheck's dispatcher; 0 and 1 are the default and to ignore
  // The rest is set only if that only prints a backtrace.
  const layer* printer;
  const object* holder;
  address replaced;  ///< the last handler before it that was no printer's; 0 if none is known
  const object* victim;
  const layer* runtime;
  recovery recovers;
  bool has_recovered;  ///< the crash handler has seen it do so
};

struct fault_handlers {
  fault_handler of[fault_signal_count];
};

HOOKCHECK_DETAIL_PLAIN_END
