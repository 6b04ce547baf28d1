// Working on a thread whose stack may be nearly used up.
#pragma once

#include <ucontext.h>

#include "readable.hpp"
#include "signals.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Whether `size` bytes are left below this frame. For more than a page it is a guess.
inline bool has_stack_room(std::size_t size) {
  const address here = address_of(__builtin_frame_address(0));
  const stack_t alternate = signal_stack();
  return (alternate.ss_flags & SS_ONSTACK) != 0 ? here - address_of(alternate.ss_sp) >= size
                                                : can_read_byte(here - size);
}

/// Calls `Work` on `stack`. The contexts are the caller's, since they are large. It does not use
/// `swapcontext`, of which a sanitizer warns.
template <void (*Work)()>
[[gnu::noinline]] void call_on_stack(stack_t stack, ucontext_t& there, ucontext_t& back) {
  volatile bool is_back = false;
  ::getcontext(&back);
  if (is_back) return;
  is_back = true;
  ::getcontext(&there);
  there.uc_stack = stack;
  there.uc_link = &back;
  void (*const start)() = [] {
    // The kernel now takes the signal stack for free, and would put a new frame over the first.
    const stack_t before = signal_stack();
    set_signal_stack(no_signal_stack);
    Work();
    set_signal_stack(before);
  };
  ::makecontext(&there, start, 0);
  ::setcontext(&there);
}

HOOKCHECK_DETAIL_END
