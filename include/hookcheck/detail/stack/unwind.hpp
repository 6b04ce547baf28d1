// The stack of the thread that has crashed.
#pragma once

#include <unwind.h>

#include "../arch/registers.hpp"
#include "../sys/readable.hpp"
#include "../sys/signals.hpp"
#include "build_id.hpp"
#include "frame.hpp"
#include "names.hpp"
#include "symbols.hpp"

HOOKCHECK_DETAIL_BEGIN

struct call_stack {
  static constexpr std::size_t most = 40;
  address instructions[most];
  bool was_interrupted[most];  ///< by a signal; the others are return addresses
  std::size_t size;
  std::size_t wanted;
  address first_stack;  ///< the stack pointer at the earliest signal, where the unwinder gives it
  unsigned signals;
};

/// Adds the frames from the interrupted one on. Damage to the stack can make it fault.
[[gnu::noinline]] inline void unwind(call_stack& calls, std::size_t wanted = call_stack::most) {
  calls.wanted = wanted;
  ::_Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        call_stack& into = *static_cast<call_stack*>(argument);
        int was_interrupted = 0;
        const address instruction = ::_Unwind_GetIPInfo(context, &was_interrupted);
        if (instruction == 0 || (into.size == 0 && was_interrupted == 0)) return _URC_NO_REASON;
        into.instructions[into.size] = instruction;
        into.was_interrupted[into.size] = was_interrupted != 0;
        if (was_interrupted != 0) ++into.signals;
        if (was_interrupted != 0 && calls_push_return_address)
          into.first_stack = ::_Unwind_GetCFA(context);
        store(into.size, into.size + 1);
        return into.size == into.wanted ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &calls);
}

/// The frames with which a thread began.
struct stack_root {
  static constexpr std::size_t kept = 4;
  address instructions[kept];  ///< in no order
  address stack;
  std::size_t depth;
  bool is_reached;
};

[[gnu::noinline]] inline void unwind_to_root(stack_root& root) {
  const auto step = [](_Unwind_Context* context, void* argument) {
    stack_root& into = *static_cast<stack_root*>(argument);
    into.instructions[into.depth++ % stack_root::kept] = ::_Unwind_GetIP(context);
    into.stack = ::_Unwind_GetCFA(context);
    return into.depth < 2000000 ? _URC_NO_REASON : _URC_NORMAL_STOP;
  };
  root.is_reached = ::_Unwind_Backtrace(step, &root) == _URC_END_OF_STACK;
}

/// Nothing can be unwound from a call to nowhere. While this lives, the context is the caller's.
class wild_call : pinned {
 public:
  wild_call(const siginfo_t* info, void* context) : before_(interruption_of(context)) {
    const interruption at = before_;
    const bool is_fetch =
        !was_sent(info) && info->si_signo == SIGSEGV && address_of(info->si_addr) == at.instruction;
    if (!calls_push_return_address || at.stack == 0 ||
        (!is_fetch && can_read_byte(at.instruction)) || !can_read_byte(at.stack) ||
        at.stack % 8 != 0)
      return;
    set_interruption(context_ = context, {load_word(at.stack) - 1, at.stack + 8});
  }
  ~wild_call() {
    if (context_ != nullptr) set_interruption(context_, before_);
  }

 private:
  interruption before_;
  void* context_ = nullptr;
};

/// Frames with their addresses only. The first is `fault`, even if nothing could be unwound.
inline list<frame> bare_frames(arena& memory, const call_stack& calls, address fault) {
  list<frame> frames;
  frames.reserve(memory, calls.size + 1);
  if (calls.size == 0 || calls.instructions[0] != fault)
    frames.push(memory, {{}, {}, {}, fault, 0, 0});
  for (std::size_t index = 0; index < calls.size; ++index) {
    const bool is_trampoline = index + 1 < calls.size && calls.was_interrupted[index + 1];
    frames.push(memory,
                {{}, is_trampoline ? "__restore_rt" : "", {}, calls.instructions[index], 0, 0});
  }
  return frames;
}

inline void name_frames(arena& memory, list<frame>& frames) {
  for (frame* one = frames.begin(); one != frames.end(); ++one) {
    const bool was_interrupted = one == frames.begin() || same(one[-1].function, "__restore_rt");
    if (!was_interrupted && one[-1].instruction == one->instruction) {
      *one = one[-1];
      continue;
    }
    const address back =
        was_interrupted ? 0 : 1;  // a call may be the last instruction of its function
    const code_place place = place_of_code(one->instruction - back);
    if (place.object[0] == 0) continue;
    one->object = copy(memory, place.object);
    one->in_object = place.in_object + back;
    one->is_return_address = !was_interrupted;
    one->build_id = build_id_at(memory, one->instruction - back);
    if (place.symbol[0] == 0 || !one->function.empty()) continue;
    one->function = readable_name(memory, copy(memory, place.symbol));
    one->in_function = place.in_symbol + back;
  }
}

/// Whether the stack `pointer` is at, or past, the lower end of this thread's stack.
inline bool has_overflowed(address pointer, const siginfo_t* info) {
  constexpr address near = 512;  // a red zone, or the frame that one instruction can push
  constexpr std::uint64_t farthest = std::uint64_t{1} << 40;

  const address top = top_of_stack();
  if (pointer == 0 || pointer >= top || top - pointer > farthest) return false;
  // The kernel gives no address if it was its own signal frame that did not fit.
  if (!was_sent(info) && info->si_code == SI_KERNEL) return !can_read_byte(pointer - 8 * near);
  if (!was_sent(info)) {
    const address touched = address_of(info->si_addr);
    if (touched >= top || touched + (address{1} << 16) < pointer) return false;
    if (touched < pointer) return true;
  }
  return !can_read_byte(pointer) || !can_read_byte(pointer - near);
}

HOOKCHECK_DETAIL_END
