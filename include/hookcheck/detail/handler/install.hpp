// Putting the crash handler in place.
#pragma once

#include <cstdlib>

#include "handler.hpp"

HOOKCHECK_DETAIL_BEGIN

inline crash_state* make_crash_state(arena& memory, const options& asked) {
  dispatcher* signals = join_dispatcher();
  auto* state = signals == nullptr ? nullptr : make_shared_state<crash_state>();
  if (state == nullptr) return nullptr;
  state->signals = signals;
  if (!state->report_stack.map()) {
    unmap_fenced(state, sizeof *state);
    return nullptr;
  }
  state->reserve = map_pages(crash_reserve_size, MAP_NORESERVE);
  state->has_key = ::pthread_key_create(&state->own_stack, drop_signal_stack) == 0;
  state->is_emulated = runs_in_emulator();
  state->abort_code = libc_function("abort");
  keep_output(state->output, memory, asked);
  note_streams(state->output.streams);
  return state;
}

[[gnu::noinline]] inline bool install_crash_handler() {
  HOOKCHECK_DETAIL_NOTE(HOOKCHECK_DETAIL_STATE_NOTE(2), HOOKCHECK_DETAIL_ANCHOR("crash"));
  const errno_keeper keeper;
  arena memory;
  const options asked = read_variables(memory);  // the self-check names a bad one
  if (asked.chosen == mode::off) return false;
  bool is_new = false;
  if (const object_list_lock lock; !lock.timed_out()) {
    with_objects_mapped([&] {  // which also keeps two threads from making a state each
      auto* shared = find_shared_state<crash_state>();
      is_new = shared == nullptr;
      store(crash_anchor, is_new ? make_crash_state(memory, asked) : shared);
    });
  }
  crash_state* state = load(crash_anchor);
  if (state == nullptr) return false;
  if (is_new) {
    keep_loaded(address_of(&crash_anchor));
    static_cast<void>(std::atexit([] { report_before_exit(*load(crash_anchor)); }));
    static_cast<void>(::at_quick_exit([] { report_before_exit(*load(crash_anchor)); }));
    raw_stack none{};
    capture(none);  // the unwinder sets itself up at its first use
    store(state->signals->only_prints, &only_prints);
    store(state->signals->crash, &handle_crash);
  }
  bool is_whole = give_signal_stack(*state);
  for (const fatal_signal& each : fatal_signals)
    is_whole = take_signal(*state->signals, each.number) != placement::no_room && is_whole;
  return is_whole;
}

HOOKCHECK_DETAIL_END
