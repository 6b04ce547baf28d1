// One frame, whoever printed it: an address, a function, an object and a source line, in any order.
#pragma once

#include "record.hpp"

namespace triage {

/// With what it takes to tell a frame from other text.
struct frame_text : log_frame {
  bool has_address = false;
  bool has_name = false;  ///< which may be "??"
  bool has_place = false;
  bool has_parameters = false;
  bool has_at = false;  ///< before its place or address
  bool is_gdbs = false;
};

/// A name goes on across a gap only if it `may_be_broken`, since other words may come before it.
frame_text take_frame(cursor& in, bool may_be_broken = true);

/// A function that stands alone, with or without its parameters. Empty if there is none.
std::string take_function_name(cursor& in);

/// "./app(solve+0x1a) [0x55d3a0c011b4]", as glibc's `backtrace_symbols` prints a frame.
std::optional<log_frame> take_symbol_line(cursor& in, bool may_be_broken = true);

}  // namespace triage
