// Keeping the dispatcher in front of the program's handlers, once a block has zones.
#pragma once

#include "sites.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Anything but `first` means that a write into a zone would end the program without a report.
inline placement take_faults(process_state& state) {
  if (!load(state.takes_faults)) store(state.takes_faults, true);
  return take_signal(*state.signals, SIGSEGV);
}

/// MPI may end the process over a message that has run out of its block, and a program may die of
/// an allocation that has failed.
inline void hear_of_fatal_signals(process_state& state) {
  if (state.signals == nullptr || load(state.takes_aborts)) return;
  store(state.takes_aborts, true);
  take_faults(state);
  take_signal(*state.signals, SIGABRT);
}

/// For the list of `--usage` at a time limit. A program that handles the signal gets its list at
/// exit, and the first process of a container is not ended by a signal that it does not handle.
inline void hear_of_termination(process_state& state) {
  if (state.lists_usage && state.signals != nullptr && action_of(SIGTERM).sa_handler == SIG_DFL &&
      process_id() != 1)
    take_signal(*state.signals, SIGTERM);
}

/// Whether the guard needs that signal by now.
inline bool needs_signal(const process_state& state, int number) {
  return (number == SIGSEGV && load(state.takes_faults)) ||
         (number == SIGABRT && load(state.takes_aborts)) ||
         (number == SIGTERM && state.lists_usage) ||
         (number == SIGTRAP && load(state.watch.armed) != 0);
}

// A fault on a thread that has blocked SIGSEGV ends the process at once. Threads often block all
// signals, so the guard leaves that one open, and only notes what the thread has asked for. A mask
// can also be restored unseen, as by `siglongjmp`. So the note on a mask that blocks all signals
// holds only while one of them, which nobody blocks by itself, still is blocked.

inline constexpr int witness_signal = SIGSTKFLT;

inline bool believes_faults_blocked(const process_state& state) {
  const address note = state.has_mask_key ? address_of(::pthread_getspecific(state.mask_key)) : 0;
  return note == 1 || (note == 2 && is_blocked(witness_signal));
}

/// Call it once the rest of the mask is set.
inline void note_faults_blocked(const process_state& state, bool are_blocked) {
  const address note = !are_blocked ? 0 : is_blocked(witness_signal) ? 2 : 1;
  ::pthread_setspecific(state.mask_key, pointer_at<void>(note));
}

HOOKCHECK_DETAIL_GUARD_END
