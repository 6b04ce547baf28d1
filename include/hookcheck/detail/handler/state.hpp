// What all copies of the crash handler in one process share. It lies in a mapping of its own, and
// is never torn down.
#pragma once

#include <pthread.h>
#include <setjmp.h>

#include "../guard/state.hpp"
#include "../incident/delivery.hpp"
#include "../model/incident.hpp"
#include "../sys/dispatcher.hpp"
#include "../sys/shared_state.hpp"
#include "../sys/stacks.hpp"

HOOKCHECK_DETAIL_BEGIN

/// How a signal came to the handler.
struct arrival {
  std::uint64_t thread;
  int number;
  std::size_t level;
  address instruction;
  address fault;    ///< 0 if it is not known
  bool is_relayed;  ///< another handler has had the fault, and raised the signal anew
};

/// A signal, while the handler that we have displaced is at work on it.
struct signal_in_handler {
  std::uint64_t thread;  ///< 0 if there is none
  address caller;        ///< a return address that is on the stack until that handler has ended
  arrival came;
  siginfo_t* info;
  void* context;
};

struct crash_state {
  static constexpr note_type note = note_type::crash_handler;

  dispatcher* signals;
  function_extent abort_code;
  bool is_emulated;

  destination output;
  pthread_key_t own_stack;
  bool has_key;
  char* main_signal_stack;
  spare_stack report_stack;
  void* reserve;  ///< address space to give back, since running out of it is a cause of crashes

  // Each holds a process and a thread, since a child of `vfork` shares this memory.
  std::uint64_t reporter;
  std::uint64_t has_reported;

  // The reporter's own. They are here since its stack may be small.
  struct sigaction outside[fatal_signal_count];
  sigjmp_buf rescue;
  bool can_rescue;

  /// A relayed signal, while a displaced handler is at work on it.
  arrival handed_on;
  signal_in_handler in_handler;
  guarded::process_state* guard;  ///< as the report has found it
};

inline std::uint64_t thread_key() {
  return static_cast<std::uint64_t>(process_id()) << 32 | static_cast<std::uint64_t>(thread_id());
}

inline bool is_of_this_process(std::uint64_t thread) {
  return thread >> 32 == static_cast<std::uint64_t>(process_id());
}

inline constexpr std::size_t crash_reserve_size = std::size_t{2} << 20;

/// This object's pointer to the state. Other objects find it through the note in install.hpp.
[[gnu::used]] inline crash_state* crash_anchor __asm__(HOOKCHECK_DETAIL_ANCHOR("crash")) = nullptr;

HOOKCHECK_DETAIL_END
