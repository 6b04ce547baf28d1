// A thread's recent stacks, each with the places that hold its return addresses and frame pointers.
// If those are unchanged, it is the same stack.
#pragma once

#include "capture.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Valid while all zeros.
class stack_cache {
 public:
  /// `base` is an address on the stack that is always as far below the call at `first`.
  stack_id find(address first, address base) const {
    const std::uint32_t tag = tag_of(first, base);
    const std::size_t set = tag >> 25;
    for (std::size_t way = 0; way < ways; ++way) {
      const entry& each = entries_[set][way];
      if (sets_[set].tags[way] == tag && each.base == base && is_current(each, first))
        return each.stack->id;
    }
    return 0;
  }

  void add(address base, const captured_stack& taken, const stored_stack& stored) {
    entry added{base, &stored, {}, {}};
    if (!taken.has_slots) return;
    for (std::size_t index = 0; index < taken.calls.size; ++index) {
      const address saved = index + 1 == taken.calls.size ? 0 : taken.saved[index];
      const address distance = (taken.slots[index] - base) / sizeof(address);
      const address depth = saved == 0 ? 0 : (taken.slots[index] - saved) / sizeof(address);
      if (distance > 0xffffffff || depth > distance || depth > 0xffff) return;
      added.slots[index] = static_cast<std::uint32_t>(distance);
      added.saved[index] = static_cast<std::uint16_t>(depth);
    }
    const std::uint32_t tag = tag_of(taken.calls.at[0], base);
    tags_of_set& set = sets_[tag >> 25];
    const std::size_t way = set.added++ % ways;
    set.tags[way] = tag;
    entries_[tag >> 25][way] = added;
  }

 private:
  static constexpr std::size_t ways = 7;

  struct entry {
    address base;
    const stored_stack* stack;
    std::uint32_t slots[return_addresses::most];  ///< in words above `base`
    std::uint16_t saved[return_addresses::most];  ///< in words below the slot
  };
  struct tags_of_set {
    std::uint32_t tags[ways];
    std::uint32_t added;
  };

  static std::uint32_t tag_of(address first, address base) {
    return static_cast<std::uint32_t>((first ^ base) * 0x9e3779b1);
  }

  /// Each frame that is right proves that the next slot is in a live one.
  static bool is_current(const entry& known, address first) {
    const return_addresses& calls = known.stack->calls;
    const auto slot = [&](std::size_t index) {
      return known.base + known.slots[index] * sizeof(address);
    };
    for (std::size_t index = 0; index < calls.size; ++index) {
      if (stack_word(slot(index)) != calls.at[index]) return false;
      if (known.saved[index] != 0 &&
          stack_word(slot(index) - known.saved[index] * sizeof(address)) !=
              slot(index + 1) - sizeof(address))
        return false;
    }
    return calls.at[0] == first;
  }

  tags_of_set sets_[128];
  entry entries_[128][ways];
};

HOOKCHECK_DETAIL_END
