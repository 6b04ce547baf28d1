// The stack on which the handler starts, without which a stack overflow cannot be reported.
#pragma once

#include "state.hpp"

HOOKCHECK_DETAIL_BEGIN

// The report moves on to a stack of its own, but a handler that we call stays on this one. Only
// what is touched takes memory. All of it counts for `ulimit -v`, so a thread gets little.
inline constexpr std::size_t main_signal_stack_size = std::size_t{1} << 20;
inline constexpr std::size_t thread_signal_stack_size = std::size_t{64} << 10;

/// The value of the key `own_stack` is the stack's address, plus 1 if it is as large as the main
/// one. A large one starts with the address of the small one that it has replaced.
inline bool is_large_stack(const void* value) { return address_of(value) % 2 != 0; }

inline stack_t stack_in(const void* value) {
  return {pointer_at<void>(address_of(value) / 2 * 2), 0,
          is_large_stack(value) ? main_signal_stack_size : thread_signal_stack_size};
}

inline void drop_signal_stack(void* value) {
  const stack_t stack = stack_in(value);
  if (signal_stack().ss_sp == stack.ss_sp && !set_signal_stack(no_signal_stack)) return;
  if (is_large_stack(value)) drop_signal_stack(*static_cast<void**>(stack.ss_sp));
  unmap_pages(static_cast<char*>(stack.ss_sp) - page_size(), page_size() + stack.ss_size);
}

/// For a handler of the program's with `SA_ONSTACK`, which without us would have had the thread's
/// whole stack. If the signal has come on a small stack of ours, the thread gets a large one for
/// good, and `work` is called on that, after which all signals stay blocked until the handler
/// returns. Else it returns false.
template <class Work>
[[gnu::noinline]] bool call_on_larger_signal_stack(const crash_state& state, void* context,
                                                   Work work) {
  void* small = state.has_key ? ::pthread_getspecific(state.own_stack) : nullptr;
  if (small == nullptr || is_large_stack(small) ||
      address_of(context) - address_of(small) >= thread_signal_stack_size)
    return false;
  const int errno_before = errno;
  char* large = map_stack(main_signal_stack_size);
  errno = errno_before;
  if (large == nullptr) return false;
  std::memcpy(large, &small, sizeof small);
  const stack_t stack = stack_in(large + 1);
  sigset_t all;
  sigfillset(&all);
  const sigset_t before = change_mask(SIG_SETMASK, all);
  ::pthread_setspecific(state.own_stack, large + 1);
  // The kernel takes the signal stack from `context` as the handler returns.
  static_cast<ucontext_t*>(context)->uc_stack = stack;
  int errno_after = 0;
  call_on_stack(stack, [&] {
    // It cannot be changed back while the thread is on it, so it also outlasts a `longjmp`.
    set_signal_stack(stack);
    change_mask(SIG_SETMASK, before);
    work();
    errno_after = errno;
  });
  errno = errno_after;
  return true;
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
  if (value == nullptr) value = map_stack(thread_signal_stack_size);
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
