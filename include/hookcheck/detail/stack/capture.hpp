// Taking a thread's own stack by remembered rules. It reads only the stack, and only where it may.
#pragma once

#include "../arch/access.hpp"
#include "frame_rule.hpp"
#include "store.hpp"

HOOKCHECK_DETAIL_BEGIN

/// The rules that have been read. Valid while all zeros. Any thread may add one, and one may be
/// forgotten.
class known_rules {
 public:
  /// `read(instruction, rule)` is asked for one that is not known, and may answer false.
  template <class Read>
  [[gnu::always_inline]] frame_rule find(address instruction, Read read) {
    for (const address& each : sets_[instruction % sets]) {
      const address entry = __atomic_load_n(&each, __ATOMIC_RELAXED);
      if (entry >> 27 == instruction / sets) {
        return {static_cast<frame_base>(entry & 3), static_cast<unsigned>(entry >> 2 & 15),
                static_cast<std::uint32_t>(entry >> 6 & 0x1fffff)};
      }
    }
    frame_rule rule{};
    if (instruction >> 48 == 0 && read(instruction, rule)) add(instruction, rule);
    return rule;
  }

  void forget_all() {
    for (auto& set : sets_) {
      for (address& each : set) {
        if (load(each) != 0) store(each, address{0});
      }
    }
  }

 private:
  static constexpr std::size_t sets = 2048;
  static constexpr std::size_t ways = 4;

  [[gnu::noinline]] void add(address instruction, frame_rule rule) {
    address* set = sets_[instruction % sets];
    for (std::size_t way = ways - 1; way != 0; --way) store(set[way], load(set[way - 1]));
    store(set[0], instruction / sets << 27 | address{rule.words} << 6 | rule.pointer << 2 |
                      static_cast<address>(rule.base));
  }

  address sets_[sets][ways];
};

/// A word of the stack, which may lie among a sanitizer's marks.
__attribute__((no_sanitize_address)) inline address stack_word(address where) {
  return *pointer_at<const address>(where);
}

/// One frame of a walk.
struct frame_cursor {
  address instruction;  ///< a return address, unless a signal has stopped this frame
  address stack;
  address pointer;     ///< the frame pointer, or 0 if it is lost
  address pointer_at;  ///< where that was saved

  /// The caller of the function whose frame pointer is `here`.
  static frame_cursor above(address here) {
    return {stack_word(here + 8), here + 16, stack_word(here), here};
  }

  /// Moves to the caller. It reads only words for which `may_read` is true.
  template <class Test>
  [[gnu::always_inline]] bool step(frame_rule rule, Test may_read) {
    const address bytes = address{rule.words} * 8;
    const auto is_in_frame = [&](address word) {
      return word % 8 == 0 && word >= stack && may_read(word);
    };
    address base = (rule.base == frame_base::stack_pointer ? stack : pointer) + bytes;
    address saved = base - address{rule.pointer} * 8;
    if (rule.base == frame_base::realigned) {
      if (!is_in_frame(pointer - bytes)) return false;
      base = stack_word(pointer - bytes);
      saved = pointer;
    } else if (rule.pointer <= frame_rule::pointer_lost) {
      saved = 0;
    }
    if (rule.base == frame_base::none || !is_in_frame(base - 8)) return false;
    // In an epilogue the rule may name a place that has been popped, and the register is restored.
    if (saved != 0 && is_in_frame(saved)) {
      pointer = stack_word(pointer_at = saved);
    } else if (rule.pointer == frame_rule::pointer_lost) {
      pointer = 0;
    }
    instruction = stack_word(base - 8);
    stack = base;
    return instruction >= 4096;
  }
};

struct captured_stack {
  return_addresses calls;
  address slots[return_addresses::most];  ///< where the CPU has pushed each
  /// For a frame that may vary, where its frame pointer is saved; else 0.
  address saved[return_addresses::most];
  bool has_slots;  ///< false if those do not show where some frame ends
};

/// The callers from the return address `first` on, within a stack that ends at `top`. `here` is
/// the frame pointer of a function below them. `first` is the only one if the walk does not meet
/// it.
template <class Rules>
void capture_from(address first, address here, address top, Rules rule_at, captured_stack& into) {
  constexpr std::size_t most_own_frames = 16;
  return_addresses& calls = into.calls;
  calls.size = 0;
  into.has_slots = true;
  frame_cursor at = frame_cursor::above(here);
  for (std::size_t skipped = 0; calls.size != 0 || skipped < most_own_frames; ++skipped) {
    const frame_rule rule = rule_at(at.instruction - 1);
    const bool may_vary = rule.base == frame_base::frame_pointer;
    if (rule.base == frame_base::realigned || (may_vary && rule.words != 2)) into.has_slots = false;
    if (calls.size != 0 || at.instruction == first) {
      into.slots[calls.size] = at.stack - 8;
      into.saved[calls.size] = may_vary ? at.pointer_at : 0;
      calls.at[calls.size++] = at.instruction;
    }
    if (calls.size == return_addresses::most ||
        !at.step(rule, [=](address word) { return word < top; }))
      break;
  }
  if (calls.size != 0) return;
  calls.at[calls.size++] = first;
  into.has_slots = false;
}

HOOKCHECK_DETAIL_END
