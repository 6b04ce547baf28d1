// Giving each new thread a signal stack, without which its stack overflow cannot be reported.
#pragma once

#include <hookcheck/detail/handler/install.hpp>

HOOKCHECK_DETAIL_BEGIN

using thread_function = void*(void*);
using thread_creator = int(pthread_t*, const pthread_attr_t*, thread_function*, void*);

/// It lies at the start of the new thread's signal stack, so that no heap is needed.
struct thread_start {
  thread_function* function;
  void* argument;
};

inline void* start_with_signal_stack(void* stack) {
  const thread_start start = *static_cast<thread_start*>(stack_in(stack).ss_sp);
  crash_state& state = *load(crash_anchor);
  if (::pthread_setspecific(state.own_stack, stack) == 0) give_signal_stack(state);
  return start.function(start.argument);
}

/// A thread that could not be had with a signal stack is made without one.
inline int create_with_signal_stack(thread_creator* create, pthread_t* thread,
                                    const pthread_attr_t* attributes, thread_start start) {
  const crash_state* state = load(crash_anchor);
  const int errno_before = errno;
  void* stack = state != nullptr && state->has_key ? map_stack(thread_signal_stack_size) : nullptr;
  errno = errno_before;
  if (stack != nullptr) {
    std::memcpy(stack_in(stack).ss_sp, &start, sizeof start);
    const int status = create(thread, attributes, start_with_signal_stack, stack);
    if (status != 0) drop_signal_stack(stack);
    if (status != EAGAIN) return status;
  }
  return create(thread, attributes, start.function, start.argument);
}

HOOKCHECK_DETAIL_END
