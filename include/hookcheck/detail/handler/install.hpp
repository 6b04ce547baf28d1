// Putting the crash handler in place.
#pragma once

#include <cstdlib>

#include "handler.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Whether `action` is known to print and let the process die, as those of MPI and Fortran do.
inline bool only_prints(const struct sigaction& action) {
  const address handler = address_of(action.sa_handler);
  const object_list_lock lock;
  if (lock.timed_out()) return false;
  bool is_known = false;
  bool needs_name = false;
  any_loaded_object([&](const dl_phdr_info& info, const elf_image& image) {
    if (segment_at(image, handler) == nullptr) return false;
    const text name = info.dlpi_name == nullptr ? "" : file_name(info.dlpi_name);
    needs_name = name.empty() || contains(name, "san.so");
    // Of Python's handlers only that of `faulthandler` has this flag.
    is_known = is_handler_library(name) || starts_with(name, "libmpi.so") ||
               (defines(image, "Py_Initialize") && (action.sa_flags & SA_NODEFER) != 0);
    return true;
  });
  if (is_known || !needs_name) return is_known;
  arena memory;  // a runtime may be linked into the program
  const code_place place = place_of_code(handler);
  const text name = readable_name(memory, place.symbol);
  return matches("_gfortrani_backtrace_handler for__signal_handler faulthandler_fatal_error",
                 name) ||
         any_layer_has(&crash_signs::handler, "", name);
}

/// Puts the handler in front of whatever has the signal now, unless the signal is ignored.
inline bool take_signal(crash_state& state, std::size_t index) {
  handler_chain& chain = state.chains[index];
  return put_first(
      chain, state.entries, fatal_signals[index].number,
      [&](std::size_t level, const struct sigaction& present) {
        if (level == chain.count)
          state.may_recover[index][level] = has_handler(present) && !only_prints(present);
        state.is_spent[index][level] = false;
        if (level != state.last_level[index]) {
          state.level_before[index][level] = state.last_level[index];
          state.last_level[index] = static_cast<unsigned char>(level);
        }
        if (address_of(present.sa_handler) == 1) return placement::declined;
        // Only an overflow needs the signal stack, which on another's thread may be tiny.
        return fatal_signals[index].number == SIGSEGV && !state.may_recover[index][level]
                   ? placement::on_signal_stack
                   : placement::on_same_stack;
      });
}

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

inline crash_state* make_crash_state(const options& asked) {
  auto* state = make_shared_state<crash_state>();
  if (state == nullptr) return nullptr;
  state->report_stack = map_stack(report_stack_size);
  if (state->report_stack == nullptr) {
    unmap_pages(state, sizeof *state);
    return nullptr;
  }
  state->reserve = map_pages(crash_reserve_size, MAP_NORESERVE);
  state->entries = entries_of<handle_crash>();
  state->has_key = ::pthread_key_create(&state->own_stack, drop_signal_stack) == 0;
  any_loaded_object([&](const dl_phdr_info& info, const elf_image& image) {
    for (const layer* kind : known_layers) {
      if (kind->is_emulator && info.dlpi_name != nullptr &&
          matches(kind->signs.hosts, file_name(info.dlpi_name)))
        state->is_emulated = true;
    }
    const elf_symbol* abort =
        defines(image, "gnu_get_libc_version") ? find_symbol(image, "abort") : nullptr;
    if (abort == nullptr) return false;
    state->abort_begin = image.bias + abort->st_value;
    state->abort_end = state->abort_begin + abort->st_size;
    return true;
  });
  state->json = asked.json;
  asked.output.copy(state->output, sizeof state->output - 1);
  return state;
}

[[gnu::noinline]] inline bool install_crash_handler() {
  HOOKCHECK_DETAIL_NOTE(HOOKCHECK_DETAIL_STATE_NOTE(2), HOOKCHECK_DETAIL_ANCHOR("crash"));
  const errno_keeper keeper;
  arena memory;
  const options asked = read_variables(memory, false);  // the self-check names a bad one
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
  }
  bool is_whole = give_signal_stack(*state);
  for (std::size_t index = 0; index < fatal_signal_count; ++index)
    is_whole = take_signal(*state, index) && is_whole;
  return is_whole;
}

HOOKCHECK_DETAIL_END
