// The stack on which the handler starts, without which a stack overflow cannot be reported.
#pragma once

#include "state.hpp"

HOOKCHECK_DETAIL_BEGIN

// The report moves on to a stack of its own, but a handler that we call stays on this one. Only
// what is touched takes memory. All of it counts for `ulimit -v`, so a thread gets little.
inline constexpr std::size_t main_signal_stack_size = std::size_t{1} << 20;
inline constexpr std::size_t thread_signal_stack_size = std::size_t{64} << 10;

/// The value of the key `own_stack` is the stack's address, plus 1 if it is as large as the main
/// one.
inline stack_t stack_in(const void* value) {
  const bool is_large = address_of(value) % 2 != 0;
  return {pointer_at<void>(address_of(value) / 2 * 2), 0,
          is_large ? main_signal_stack_size : thread_signal_stack_size};
}

/// A value for that key, or null.
inline void* map_signal_stack(const crash_state& state) {
  const bool is_large = load(state.lends_signal_stacks);
  char* stack = map_stack(is_large ? main_signal_stack_size : thread_signal_stack_size);
  return stack != nullptr && is_large ? stack + 1 : stack;
}

inline void drop_signal_stack(void* value) {
  const stack_t stack = stack_in(value);
  if (signal_stack().ss_sp == stack.ss_sp && !set_signal_stack(no_signal_stack)) return;
  unmap_pages(static_cast<char*>(stack.ss_sp) - page_size(), page_size() + stack.ss_size);
}

/// A stack that the thread has already is kept if it is large enough: Go and the sanitizers
/// expect to find their own again.
inline bool give_signal_stack(crash_state& state) {
  constexpr std::size_t enough = std::size_t{32} << 10;
  const stack_t present = signal_stack();
  if ((present.ss_flags & SS_DISABLE) == 0 && present.ss_size >= enough) return true;
  if (is_main_thread()) {
    char*& stack = state.main_signal_stack;
    if (stack == nullptr) stack = map_stack(main_signal_stack_size);
    return stack != nullptr && set_signal_stack({stack, 0, main_signal_stack_size});
  }
  void* value = state.has_key ? ::pthread_getspecific(state.own_stack) : nullptr;
  if (value == nullptr) value = map_signal_stack(state);
  if (value == nullptr) return false;
  if (state.has_key) ::pthread_setspecific(state.own_stack, value);
  return set_signal_stack(stack_in(value));
}

/// The handler that gets the signal next may need more than a thread's signal stack has. So it runs
/// where it would without us: the kernel takes the signal stack from `context` as we return.
inline void leave_signal_stack(const crash_state& state, void* context) {
  if (context == nullptr || !state.has_key) return;
  stack_t& restored = static_cast<ucontext_t*>(context)->uc_stack;
  if (restored.ss_sp == stack_in(::pthread_getspecific(state.own_stack)).ss_sp)
    restored = no_signal_stack;
}

HOOKCHECK_DETAIL_END
