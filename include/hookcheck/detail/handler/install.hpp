// Putting the crash handler in place.
#pragma once

#include <sys/mman.h>

#include <cstdlib>

#include "handler.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Whether `action` is known to print and let the process die, which those of MPI, UCX and Fortran
/// do.
inline bool is_last_words(const struct sigaction& action) {
  const address handler = address_of(action.sa_handler);
  bool is_known = false;
  bool needs_name = false;
  any_loaded_object([&](const dl_phdr_info& info, const elf_image& image) {
    if (segment_at(image, handler) == nullptr) return false;
    const text name = info.dlpi_name == nullptr ? "" : file_name(info.dlpi_name);
    needs_name = name.empty() || matches("libtsan.so* libubsan.so*", name);
    // Of Python's handlers only that of `faulthandler` has this flag.
    is_known = matches(handler_libraries, name) || matches("libasan.so* libmpi.so*", name) ||
               (defines(image, "Py_Initialize") && (action.sa_flags & SA_NODEFER) != 0);
    return true;
  });
  if (is_known || !needs_name) return is_known;
  arena memory;  // a runtime may be linked into the program
  const code_place place = place_of_code(handler);
  return matches(
      "_gfortrani_backtrace_handler for__signal_handler faulthandler_fatal_error "
      "__asan::AsanOnDeadlySignal "
      "__tsan::TsanOnDeadlySignal __ubsan::UBsanOnDeadlySignal",
      readable_name(memory, place.symbol));
}

/// Puts the handler in front of whatever has the signal now, unless the signal is ignored.
inline bool take_signal(crash_state& state, std::size_t index) {
  handler_chain& chain = state.chains[index];
  return put_first(
      chain, state.entries, fatal_signals[index].number,
      [&](std::size_t level, const struct sigaction& present) {
        if (level == chain.count)
          state.may_recover[index][level] = has_handler(present) && !is_last_words(present);
        state.is_spent[index][level] = false;
        if (address_of(present.sa_handler) == 1) return taking::declined;
        // Only an overflow needs the signal stack, which on another's thread may be tiny.
        return fatal_signals[index].number == SIGSEGV && !state.may_recover[index][level]
                   ? taking::on_signal_stack
                   : taking::on_same_stack;
      });
}

// A handler that we call runs on this stack too. Only what is touched takes memory.
inline constexpr std::size_t signal_stack_size = std::size_t{1} << 20;

/// `size` bytes above a page that cannot be touched, or null.
inline char* map_stack(std::size_t size) {
  auto* pages = static_cast<char*>(map_pages(page_size() + size, MAP_NORESERVE));
  if (pages == nullptr) return nullptr;
  ::syscall(SYS_mprotect, pages, page_size(), long{PROT_NONE});
  return pages + page_size();
}

inline void drop_signal_stack(void* stack) {
  stack_t present{};
  const stack_t none{nullptr, SS_DISABLE, 0};
  ::syscall(SYS_sigaltstack, nullptr, &present);
  if (present.ss_sp == stack && ::syscall(SYS_sigaltstack, &none, nullptr) != 0) return;
  unmap_pages(static_cast<char*>(stack) - page_size(), page_size() + signal_stack_size);
}

/// A stack that the thread has already is kept if it is large enough: Go and AddressSanitizer
/// expect to find their own again.
inline bool give_signal_stack(const crash_state& state) {
  constexpr std::size_t enough = std::size_t{32} << 10;
  stack_t present{};
  ::syscall(SYS_sigaltstack, nullptr, &present);
  if ((present.ss_flags & SS_DISABLE) == 0 && present.ss_size >= enough) return true;
  void* stack = state.has_key ? ::pthread_getspecific(state.own_stack) : nullptr;
  if (stack == nullptr) stack = map_stack(signal_stack_size);
  if (stack == nullptr) return false;
  if (state.has_key) ::pthread_setspecific(state.own_stack, stack);
  const stack_t ours{stack, 0, signal_stack_size};
  return ::syscall(SYS_sigaltstack, &ours, nullptr) == 0;
}

/// A bad variable is ignored without a word, since the self-check has one for it.
inline options crash_options() {
  arena memory;
  options asked;
  for (const option& known : known_options) {
    if (!is_privileged() && !variable(known.variable).empty())
      known.read(asked, variable(known.variable), memory);
  }
  return asked;
}

inline crash_state* make_crash_state(const options& asked) {
  auto* state = static_cast<crash_state*>(map_pages(sizeof(crash_state)));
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
    state->under_valgrind = state->under_valgrind ||
                            (info.dlpi_name != nullptr && contains(info.dlpi_name, "/vgpreload_"));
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
  HOOKCHECK_DETAIL_NOTE(2, hookcheck_crash_anchor);
  const errno_keeper keeper;
  const options asked = crash_options();
  if (asked.chosen == mode::off) return false;
  bool is_new = false;
  with_objects_mapped([&] {  // which also keeps two threads from making a state each
    auto* shared = static_cast<crash_state*>(find_shared_state(note_type::crash_handler));
    is_new = shared == nullptr;
    store(crash_anchor, is_new ? make_crash_state(asked) : shared);
  });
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
