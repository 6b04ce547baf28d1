// Taking a thread's own stack: by the unwinder, which needs microseconds, or by what it has taught.
#pragma once

#include "../arch/access.hpp"
#include "frame_sizes.hpp"
#include "raw_stack.hpp"
#include "store.hpp"

HOOKCHECK_DETAIL_BEGIN

struct captured_stack {
  return_addresses calls;
  address slots[return_addresses::most];  ///< where the CPU has pushed each
  /// For a frame that may vary, where its frame pointer is saved; else 0.
  address saved[return_addresses::most];
  bool has_slots;  ///< false if nothing on the stack shows where some frame ends
};

/// A word of the stack, which may lie among a sanitizer's marks.
__attribute__((no_sanitize_address)) inline address stack_word(address where) {
  return *pointer_at<const address>(where);
}

/// Follows the unwinder, and learns how each frame ends.
class unwinding {
 public:
  unwinding(address first, captured_stack& into, frame_sizes* sizes)
      : first_(first), into_(into), sizes_(sizes) {
    into.calls.size = 0;
    into.has_slots = calls_push_return_address && sizes != nullptr;
  }

  bool step(_Unwind_Context* context, address call, bool was_interrupted) {
    return_addresses& calls = into_.calls;
    if (was_interrupted) into_.has_slots = false;
    if (into_.has_slots && call == 0 && call_ != 0) sizes_->add(call_, frame_sizes::outermost);
    if (call == 0) return false;
    if (into_.has_slots) {
      enter(call, ::_Unwind_GetCFA(context) - sizeof(address),
            ::_Unwind_GetGR(context, frame_pointer_register));
    }
    if (calls.size == 0 && call != first_) return true;
    into_.slots[calls.size] = slot_;
    into_.saved[calls.size] = 0;
    calls.at[calls.size++] = call;
    return calls.size < return_addresses::most;
  }

 private:
  /// A frame that grows or is aligned has a frame pointer, which points below its return address.
  /// In one that does both it points below a copy, and that frame is left to the unwinder.
  void learn_last_frame(address call, address slot) {
    const address words = (slot - slot_) / sizeof(address);
    const address above = pointer_ + sizeof(address);
    const bool may_vary = above == slot;
    if (!may_vary && above > slot_ && above < slot && above % sizeof(address) == 0 &&
        stack_word(above) == call) {
      into_.has_slots = false;
    } else if (may_vary || words < frame_sizes::outermost) {
      sizes_->add(call_, may_vary ? frame_sizes::may_vary : words);
    }
    if (may_vary && into_.calls.size != 0) into_.saved[into_.calls.size - 1] = saved_at_;
    if (may_vary && into_.calls.size != 0 && saved_at_ == 0) into_.has_slots = false;
  }

  void enter(address call, address slot, address pointer) {
    if (stack_word(slot) != call) into_.has_slots = false;
    if (call_ != 0 && into_.has_slots) learn_last_frame(call, slot);
    if (call_ != 0 && pointer != pointer_) {
      // The function that we have left has changed it, so it is among the six that it can push.
      saved_at_ = 0;
      for (address at = slot - 6 * sizeof(address); at != slot; at += sizeof(address)) {
        if (at > slot_ && stack_word(at) == pointer) saved_at_ = at;
      }
    }
    call_ = call;
    slot_ = slot;
    pointer_ = pointer;
  }

  address first_;
  captured_stack& into_;
  frame_sizes* sizes_;
  // Of the last frame.
  address call_ = 0;
  address slot_ = 0;
  address pointer_ = 0;
  address saved_at_ = 0;
};

/// The callers from the return address `first` on. It is the only one if unwinding fails.
[[gnu::noinline]] inline void capture_from(address first, captured_stack& into,
                                           frame_sizes* sizes) {
  unwinding walk{first, into, sizes};
  walk_stack([&](_Unwind_Context* context, address call, bool was_interrupted) {
    return walk.step(context, call, was_interrupted);
  });
  if (into.calls.size == 0) into = {{{first}, 1}, {}, {}, false};
}

/// The same by known sizes, from the frame pointer `base`. False if one is not known. A frame that
/// may vary is measured by its frame pointer, if its callee has one and so has pushed it first.
inline bool walk_from(address first, address base, address top, const frame_sizes& sizes,
                      captured_stack& into) {
  return_addresses& calls = into.calls;
  calls.size = 0;
  into.has_slots = true;
  bool callee_has_pointer = true;
  for (address slot = base + sizeof(address); calls_push_return_address && slot < top;) {
    const address call = stack_word(slot);
    const address words = sizes.find(call);
    const bool may_vary = words == frame_sizes::may_vary;
    if (calls.size != 0 || call == first) {
      into.slots[calls.size] = slot;
      into.saved[calls.size] = may_vary ? slot - sizeof(address) : 0;
      calls.at[calls.size++] = call;
    }
    if (calls.size == return_addresses::most || words == frame_sizes::outermost)
      return calls.size != 0;
    if (words == frame_sizes::unknown || (may_vary && !callee_has_pointer)) break;
    const address next = may_vary ? stack_word(slot - sizeof(address)) + sizeof(address)
                                  : slot + words * sizeof(address);
    if (next <= slot) break;
    slot = next;
    callee_has_pointer = may_vary;
  }
  return false;
}

HOOKCHECK_DETAIL_END
