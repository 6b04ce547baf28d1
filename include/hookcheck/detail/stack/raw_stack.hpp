// A stack as addresses only, and taking one from the unwinder. That needs no memory.
#pragma once

#include <unwind.h>

#include "../arch/registers.hpp"

HOOKCHECK_DETAIL_BEGIN

/// The innermost first. Valid while all zeros.
struct raw_stack {
  static constexpr std::size_t most = 40;
  address at[most];
  std::size_t size;
  std::uint64_t interrupted;  ///< a bit for each that a signal has stopped; the rest are returns
  address first_stack;        ///< the stack pointer at the earliest signal, if it is known

  bool was_interrupted(std::size_t index) const { return (interrupted >> index & 1) != 0; }
  int signals() const { return __builtin_popcountll(interrupted); }
};

inline raw_stack raw_stack_of(range<address> return_addresses) {
  raw_stack made{};
  for (const address each : return_addresses) made.at[made.size++] = each;
  return made;
}

/// Calls `visit(context, instruction, was_interrupted)` for each frame of this thread, while that
/// returns true. Returns whether it came to the end. Damage to the stack can make it fault.
template <class Visit>
bool walk_stack(Visit visit) {
  const auto step = [](_Unwind_Context* context, void* visitor) {
    int was_interrupted = 0;
    const address instruction = ::_Unwind_GetIPInfo(context, &was_interrupted);
    return (*static_cast<Visit*>(visitor))(context, instruction, was_interrupted != 0)
               ? _URC_NO_REASON
               : _URC_NORMAL_STOP;
  };
  return ::_Unwind_Backtrace(step, &visit) == _URC_END_OF_STACK;
}

/// Fills an empty stack from the frame at `first` on, or from the latest signal if that is 0. What
/// it has found stays if it is cut short by a fault.
[[gnu::noinline]] inline void capture(raw_stack& into, address first = 0,
                                      std::size_t wanted = raw_stack::most) {
  walk_stack([&](_Unwind_Context* context, address instruction, bool was_interrupted) {
    const bool has_begun = into.size != 0 || (first == 0 ? was_interrupted : instruction == first);
    if (instruction == 0 || !has_begun) return true;
    into.at[into.size] = instruction;
    if (was_interrupted) into.interrupted |= std::uint64_t{1} << into.size;
    if (was_interrupted && calls_push_return_address) into.first_stack = ::_Unwind_GetCFA(context);
    store(into.size, into.size + 1);
    return into.size < wanted;
  });
}

/// Makes `fault` the first address, even if the stack could be unwound only from its caller.
inline void begin_at_fault(raw_stack& calls, address fault) {
  if (calls.size == 0 || calls.at[0] != fault) {
    if (calls.size < raw_stack::most) ++calls.size;
    std::memmove(calls.at + 1, calls.at, (calls.size - 1) * sizeof(address));
    calls.at[0] = fault;
    calls.interrupted = (calls.interrupted & ~std::uint64_t{1}) << 1;
  }
  calls.interrupted |= 1;
}

/// Whether one of the innermost `depth` frames is at an instruction that `fits`.
template <class Test>
bool is_called_from(std::size_t depth, Test fits) {
  bool is_found = false;
  walk_stack([&](_Unwind_Context* /*context*/, address instruction, bool /*was_interrupted*/) {
    is_found = fits(instruction);
    return !is_found && --depth != 0;
  });
  return is_found;
}

HOOKCHECK_DETAIL_END
