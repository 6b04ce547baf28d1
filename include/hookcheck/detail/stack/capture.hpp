// Taking a thread's own stack often. The unwinder needs microseconds, so each stack is remembered
// with the places that hold its return addresses. If those are unchanged, it is the same stack.
#pragma once

#include <unwind.h>

#include "../arch/access.hpp"
#include "../arch/registers.hpp"
#include "frame_sizes.hpp"
#include "store.hpp"

HOOKCHECK_DETAIL_BEGIN

struct captured_stack {
  return_addresses calls;
  address slots[return_addresses::most];  ///< where the CPU would have pushed each
};

struct unwinding {
  captured_stack& into;
  frame_sizes* sizes;  ///< null if nothing is to be learnt
  address call;        ///< the last one, with its slot and its function's frame pointer
  address slot;
  address frame_pointer;
};

/// A frame that grows, or is aligned at run time, has a frame pointer near its top.
inline void learn_frame(unwinding& walk, _Unwind_Context* context, address call, address slot,
                        bool was_interrupted) {
  if (was_interrupted) walk.sizes = nullptr;
  if (walk.sizes == nullptr) return;
  const address words = (slot - walk.slot) / sizeof(address);
  if (walk.call != 0 && call == 0) walk.sizes->add(walk.call, frame_sizes::outermost);
  if (call == 0) return;
  if (walk.call != 0 && words < frame_sizes::outermost &&
      (slot - walk.frame_pointer > 128 || walk.frame_pointer <= walk.slot))
    walk.sizes->add(walk.call, words);
  walk.call = call;
  walk.slot = slot;
  walk.frame_pointer = ::_Unwind_GetGR(context, frame_pointer_register);
}

/// The callers from the return address `first` on. It is the only one if unwinding fails.
[[gnu::noinline]] inline void capture_from(address first, captured_stack& into, frame_sizes* sizes) {
  into.calls.at[0] = first;
  into.calls.size = 0;
  into.slots[0] = 0;
  unwinding whole{into, calls_push_return_address ? sizes : nullptr, 0, 0, 0};
  ::_Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        unwinding& walk = *static_cast<unwinding*>(argument);
        return_addresses& calls = walk.into.calls;
        int was_interrupted = 0;
        const address call = ::_Unwind_GetIPInfo(context, &was_interrupted);
        const address slot = ::_Unwind_GetCFA(context) - sizeof(address);
        learn_frame(walk, context, call, slot, was_interrupted != 0);
        if (call == 0) return _URC_END_OF_STACK;
        if (calls.size == 0 && call != calls.at[0]) return _URC_NO_REASON;
        walk.into.slots[calls.size] = slot;
        calls.at[calls.size++] = call;
        return calls.size == return_addresses::most ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &whole);
  if (into.calls.size == 0) into.calls.size = 1;
}

/// The same by known sizes, from the return address above `frame`. False if one is not known.
__attribute__((no_sanitize_address)) inline bool walk_from(address first, address frame, address top,
                                                           const frame_sizes& sizes,
                                                           captured_stack& into) {
  return_addresses& calls = into.calls;
  calls.size = 0;
  for (address slot = frame + sizeof(address); calls_push_return_address && slot < top;) {
    const address call = *pointer_at<const address>(slot);
    const address words = sizes.find(call);
    if (calls.size != 0 || call == first) {
      into.slots[calls.size] = slot;
      calls.at[calls.size++] = call;
    }
    if (calls.size == return_addresses::most || words == frame_sizes::outermost)
      return calls.size != 0;
    if (words == frame_sizes::unknown) break;
    slot += words * sizeof(address);
  }
  return false;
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
