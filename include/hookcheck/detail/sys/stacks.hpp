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
template <auto Work, class... Numbers>
[[gnu::noinline]] void call_on_stack(stack_t stack, ucontext_t& there, ucontext_t& back,
                                     Numbers... arguments) {
  volatile bool is_back = false;
  ::getcontext(&back);
  if (is_back) return;
  is_back = true;
  ::getcontext(&there);
  there.uc_stack = stack;
  there.uc_link = &back;
  void (*const start)(Numbers...) = [](Numbers... given) {
    // The kernel now takes the signal stack for free, and would put a new frame over the first.
    const stack_t before = signal_stack();
    set_signal_stack(no_signal_stack);
    Work(given...);
    set_signal_stack(before);
  };
  ::makecontext(&there, reinterpret_cast<void (*)()>(start), sizeof...(Numbers), arguments...);
  ::setcontext(&there);
}

/// A stack that is large enough for any report, for one thread at a time. Valid while all zeros.
class spare_stack {
 public:
  bool map() {
    base_ = map_stack(size + sizeof(call_record));
    return base_ != nullptr;
  }
  void unmap() { unmap_pages(base_ - page_size(), page_size() + size + sizeof(call_record)); }

  template <class Work>
  void call(Work work) {
    call_record& record = *pointer_at<call_record>(address_of(base_) + size);
    record.work = [](void* it) { (*static_cast<Work*>(it))(); };
    record.argument = &work;
    // `makecontext` passes nothing wider than an `int`.
    const std::uint64_t where = address_of(&record);
    call_on_stack<run>({base_, 0, size}, record.there, record.back,
                       static_cast<unsigned>(where >> 32), static_cast<unsigned>(where));
    record.argument = nullptr;
  }

 private:
  static constexpr std::size_t size = std::size_t{256} << 10;

  struct call_record {
    ucontext_t there, back;
    void (*work)(void*);
    void* argument;
  };

  static void run(unsigned high, unsigned low) {
    const auto& record =
        *pointer_at<call_record>(static_cast<address>(std::uint64_t{high} << 32 | low));
    record.work(record.argument);
  }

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
