// Taking a thread's own stack often. The unwinder needs microseconds, so each stack is remembered
// with the places that hold its return addresses. If those are unchanged, it is the same stack.
#pragma once

#include <unwind.h>

#include "../arch/registers.hpp"
#include "store.hpp"

HOOKCHECK_DETAIL_BEGIN

struct captured_stack {
  return_addresses calls;
  address slots[return_addresses::most];  ///< where the CPU would have pushed each
};

/// The callers from the return address `first` on. It is the only one if unwinding fails.
[[gnu::noinline]] inline void capture_from(address first, captured_stack& into) {
  into.calls.at[0] = first;
  into.calls.size = 0;
  into.slots[0] = 0;
  ::_Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        captured_stack& stack = *static_cast<captured_stack*>(argument);
        return_addresses& calls = stack.calls;
        const address call = ::_Unwind_GetIP(context);
        if (call == 0) return _URC_END_OF_STACK;
        if (calls.size == 0 && call != calls.at[0]) return _URC_NO_REASON;
        stack.slots[calls.size] = ::_Unwind_GetCFA(context) - sizeof(address);
        calls.at[calls.size++] = call;
        return calls.size == return_addresses::most ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &into);
  if (into.calls.size == 0) into.calls.size = 1;
}

/// One thread's recent stacks. Valid while all zeros.
class stack_cache {
 public:
  /// `frame` is an address on the stack that is always as far below the call at `first`.
  __attribute__((no_sanitize_address)) stack_id find(address first, address frame) const {
    for (const entry& each : sets_[set_of(first, frame)].ways) {
      if (each.frame != frame) continue;
      // A return address that is right proves that the next slot is in a live frame.
      const return_addresses& calls = each.stack->calls;
      std::size_t same = 0;
      while (same < calls.size && calls.at[0] == first &&
             pointer_at<const address>(frame)[each.slots[same]] == calls.at[same])
        ++same;
      if (same == calls.size) return each.stack->id;
    }
    return 0;
  }

  void add(address frame, const captured_stack& taken, const stored_stack& stored) {
    entry added{frame, &stored, {}};
    for (std::size_t index = 0; index < taken.calls.size; ++index) {
      const address distance = (taken.slots[index] - frame) / sizeof(address);
      if (!calls_push_return_address || distance > 0xffffffff) return;
      added.slots[index] = static_cast<std::uint32_t>(distance);
    }
    set& target = sets_[set_of(taken.calls.at[0], frame)];
    target.ways[target.added++ % way_count] = added;
  }

 private:
  static constexpr std::size_t way_count = 8;

  struct entry {
    address frame;
    const stored_stack* stack;
    std::uint32_t slots[return_addresses::most];  ///< in words above `frame`
  };
  struct set {
    entry ways[way_count];
    std::size_t added;
  };

  static std::size_t set_of(address first, address frame) {
    return static_cast<std::uint32_t>((first ^ frame) * 0x9e3779b1) >> 25;
  }

  set sets_[128];
};

HOOKCHECK_DETAIL_END
