// Putting the crash handler in place.
#pragma once

#include <cstdlib>

#include "handler.hpp"

HOOKCHECK_DETAIL_BEGIN

// A handler that we call runs on this stack too. Only what is touched takes memory.
inline constexpr std::size_t signal_stack_size = std::size_t{1} << 20;

inline void drop_signal_stack(void* stack) {
  if (signal_stack().ss_sp == stack && !set_signal_stack(no_signal_stack)) return;
  unmap_pages(static_cast<char*>(stack) - page_size(), page_size() + signal_stack_size);
}

/// A stack that the thread has already is kept if it is large enough: Go and the sanitizers
/// expect to find their own again.
inline bool give_signal_stack(const crash_state& state) {
  constexpr std::size_t enough = std::size_t{32} << 10;
  const stack_t present = signal_stack();
  if ((present.ss_flags & SS_DISABLE) == 0 && present.ss_size >= enough) return true;
  void* stack = state.has_key ? ::pthread_getspecific(state.own_stack) : nullptr;
  if (stack == nullptr) stack = map_stack(signal_stack_size);
  if (stack == nullptr) return false;
  if (state.has_key) ::pthread_setspecific(state.own_stack, stack);
  return set_signal_stack({stack, 0, signal_stack_size});
}

inline bool runs_in_emulator() {
  return any_loaded_object([](const dl_phdr_info& info, const elf_image& /*image*/) {
    for (const layer* kind : known_layers) {
      if (kind->is_emulator && info.dlpi_name != nullptr &&
          matches(kind->signs.hosts, file_name(info.dlpi_name)))
        return true;
    }
    return false;
  });
}

inline crash_state* make_crash_state(const options& asked) {
  dispatcher* signals = join_dispatcher();
  auto* state = signals == nullptr ? nullptr : make_shared_state<crash_state>();
  if (state == nullptr) return nullptr;
  state->signals = signals;
  state->report_stack = map_stack(report_stack_size);
  if (state->report_stack == nullptr) {
    unmap_pages(state, sizeof *state);
    return nullptr;
  }
  state->reserve = map_pages(crash_reserve_size, MAP_NORESERVE);
  state->has_key = ::pthread_key_create(&state->own_stack, drop_signal_stack) == 0;
  state->is_emulated = runs_in_emulator();
  state->abort_code = libc_function("abort");
  state->json = asked.json;
  asked.output.copy(state->output, sizeof state->output - 1);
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
      store(crash_anchor, is_new ? make_crash_state(kept_options(memory, asked)) : shared);
    });
  }
  crash_state* state = load(crash_anchor);
  if (state == nullptr) return false;
  if (is_new) {
    keep_loaded(address_of(&crash_anchor));
    // Else another thread could make a success of the crash.
    static_cast<void>(std::atexit([] {
      const std::uint64_t reporter = load(load(crash_anchor)->reporter);
      if (is_of_this_process(reporter) && reporter != this_thread())
        wait_for_report(*load(crash_anchor));
    }));
    call_stack none{};
    unwind(none);  // the unwinder sets itself up at its first use
    store(state->signals->only_prints, &only_prints);
    store(state->signals->crash, &handle_crash);
  }
  bool is_whole = give_signal_stack(*state);
  for (const fatal_signal& each : fatal_signals)
    is_whole = take_signal(*state->signals, each.number) != placement::no_room && is_whole;
  return is_whole;
}

HOOKCHECK_DETAIL_END
