// Which signal handlers only print a backtrace, and let the process die.
#pragma once

#include "../stack/symbols.hpp"
#include "../sys/signals.hpp"
#include "known.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

struct printing_handler {
  frame_pattern code;
  text further_files;
  const char* interpreter = nullptr;

  bool is_in(text file) const { return matches(code.files, file) || matches(further_files, file); }
};

/// A copy of what the descriptors say, so that the guard does not link all their code.
struct printing_handler_table {
  constexpr printing_handler_table() {
    std::size_t count = 0;
    for (const layer* kind : known_layers)
      all[count++] = {kind->signs.handler, kind->signs.printing_files, kind->signs.interpreter};
  }

  printing_handler all[range<const layer*>{known_layers}.size()] = {};
};

inline constexpr printing_handler_table printing_handlers;

inline bool has_printing_handlers(text file) {
  for (const printing_handler& each : printing_handlers.all) {
    if (each.is_in(file)) return true;
  }
  return false;
}

/// Null unless `action` is known to be such a handler.
[[gnu::noinline]] inline const printing_handler* printing_handler_of(
    const struct sigaction& action) {
  const object_list_lock lock;
  if (!has_handler(action) || lock.timed_out()) return nullptr;
  const loaded_object holder = object_holding(address_of(action.sa_handler));
  if (!holder.exists()) return nullptr;
  const text file = file_name(holder.path);
  for (const printing_handler& each : printing_handlers.all) {
    if (each.is_in(file) || (each.interpreter != nullptr && (action.sa_flags & SA_NODEFER) != 0 &&
                             defines(holder.image, each.interpreter)))
      return &each;
  }
  // A runtime may be linked into the program, and a sanitizer's library has other handlers too.
  if (!file.empty() && !contains(file, "san.so")) return nullptr;
  arena memory;
  const code_place place = place_of_code(address_of(action.sa_handler));
  const text name = readable_name(memory, place.symbol);
  for (const printing_handler& each : printing_handlers.all) {
    if (matches(each.code.functions, name)) return &each;
  }
  return nullptr;
}

inline bool only_prints(const struct sigaction& action) {
  return printing_handler_of(action) != nullptr;
}

/// For a signal that hookcheck raises itself, to whose report a native backtrace adds nothing.
inline void silence_backtrace_printer(int number) {
  const printing_handler* printer = printing_handler_of(action_of(number));
  const struct sigaction by_default {};
  if (printer != nullptr && printer->interpreter == nullptr)
    set_action(number, &by_default, nullptr);
}

HOOKCHECK_DETAIL_PLAIN_END
