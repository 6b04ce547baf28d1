// The stack on which the handler starts, without which a stack overflow cannot be reported.
#pragma once

#include "state.hpp"

HOOKCHECK_DETAIL_BEGIN

// The report moves on to a stack of its own, but a handler that we call stays on this one. Only
// what is touched takes memory. All of it counts for `ulimit -v`, so a thread gets little.
inline constexpr std::size_t main_signal_stack_size = std::size_t{1} << 20;
inline constexpr std::size_t thread_signal_stack_size = std::size_t{64} << 10;

inline void drop_signal_stack(void* stack) {
  if (signal_stack().ss_sp == stack && !set_signal_stack(no_signal_stack)) return;
  unmap_pages(static_cast<char*>(stack) - page_size(), page_size() + thread_signal_stack_size);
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
  void* stack = state.has_key ? ::pthread_getspecific(state.own_stack) : nullptr;
  if (stack == nullptr) stack = map_stack(thread_signal_stack_size);
  if (stack == nullptr) return false;
  if (state.has_key) ::pthread_setspecific(state.own_stack, stack);
  return set_signal_stack({stack, 0, thread_signal_stack_size});
}

/// The handler that gets the signal next may need more than a thread's signal stack has. So it runs
/// where it would without us: the kernel takes the signal stack from `context` as we return.
inline void leave_signal_stack(const crash_state& state, void* context) {
  if (context == nullptr || !state.has_key) return;
  stack_t& restored = static_cast<ucontext_t*>(context)->uc_stack;
  if (restored.ss_sp == ::pthread_getspecific(state.own_stack)) restored = no_signal_stack;
}

HOOKCHECK_DETAIL_END
