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

/// It lies at the top of the other stack, since it is large.
struct stack_call {
  ucontext_t there, back;
  void (*work)(void*);
  void* argument;
};

/// `makecontext` passes nothing wider than an `int`.
inline void begin_stack_call(unsigned high, unsigned low) {
  const auto& call = *pointer_at<stack_call>(static_cast<address>(std::uint64_t{high} << 32 | low));
  // The kernel now takes the signal stack for free, and would put a new frame over the first.
  const stack_t before = signal_stack();
  set_signal_stack(no_signal_stack);
  call.work(call.argument);
  set_signal_stack(before);
}

/// It does not use `swapcontext`, of which a sanitizer warns.
[[gnu::noinline]] inline void call_on_stack(stack_t stack, void (*work)(void*), void* argument) {
  const address where =
      (address_of(stack.ss_sp) + stack.ss_size - sizeof(stack_call)) & ~address{63};
  stack_call& call = *pointer_at<stack_call>(where);
  call.work = work;
  call.argument = argument;
  volatile bool is_back = false;
  ::getcontext(&call.back);
  if (is_back) return;
  is_back = true;
  ::getcontext(&call.there);
  call.there.uc_stack = {stack.ss_sp, 0, where - address_of(stack.ss_sp)};
  call.there.uc_link = &call.back;
  ::makecontext(&call.there, reinterpret_cast<void (*)()>(begin_stack_call), 2,
                static_cast<unsigned>(std::uint64_t{where} >> 32), static_cast<unsigned>(where));
  ::setcontext(&call.there);
}

template <class Work>
void call_on_stack(stack_t stack, Work work) {
  call_on_stack(
      stack, [](void* it) { (*static_cast<Work*>(it))(); }, &work);
}

/// A stack that is large enough for any report, for one thread at a time. Valid while all zeros.
class spare_stack {
 public:
  /// True too if it is mapped already.
  bool map() {
    if (base_ == nullptr) base_ = map_stack(size);
    return base_ != nullptr;
  }
  void unmap() {
    unmap_pages(base_ - page_size(), page_size() + size);
    base_ = nullptr;
  }

  template <class Work>
  void call(Work work) {
    call_on_stack({base_, 0, size}, work);
  }

 private:
  static constexpr std::size_t size = std::size_t{256} << 10;

  char* base_;
};

/// On a stack that is mapped for this call, or else on the present one.
template <class Work>
void call_on_spare_stack(Work work) {
  spare_stack stack{};
  if (!stack.map()) return work();
  stack.call(work);
  stack.unmap();
}

HOOKCHECK_DETAIL_END
