// The stack of the thread that has crashed: unwinding it, and telling whether it has overflowed.
#pragma once

#include "../incident/fault_frame.hpp"
#include "../stack/symbols.hpp"
#include "../sys/mappings.hpp"
#include "../sys/readable.hpp"
#include "../sys/signals.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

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

/// The frames with which a thread began.
struct stack_root {
  static constexpr std::size_t kept = 4;
  address instructions[kept];  ///< in no order
  address stack;
  bool is_reached;
};

[[gnu::noinline]] inline void unwind_to_root(stack_root& root) {
  std::size_t depth = 0;
  root.is_reached =
      walk_stack([&](_Unwind_Context* context, address instruction, bool /*was_interrupted*/) {
        root.instructions[depth++ % stack_root::kept] = instruction;
        root.stack = ::_Unwind_GetCFA(context);
        return depth < 2000000;
      });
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

/// One large array can take the stack `pointer` past the guard page, into memory that can be
/// written. The thread's first frames then lie in its stack, and its last does not.
inline void measure_thread_stack(incident& crash, const stack_root& root, address pointer,
                                 arena& memory) {
  const address top = top_of_stack();
  memory_map map{memory};
  const mapping* own = map.at(top);
  if (own == nullptr) return;
  crash.live.thread_stack = (top | (page_size() - 1)) + 1 - own->begin;
  if (root.is_reached && root.stack > own->begin && root.stack < top && pointer != 0 &&
      pointer < own->begin)
    crash.is_stack_overflow = true;
}

inline void find_role_of_thread(live_facts& live, const stack_root& root) {
  if (!root.is_reached) return;
  for (const address instruction : root.instructions) {
    const code_place place = place_of_code(instruction);
    for (const layer* kind : known_layers) {
      if (fits(kind->signs.workers, {place.object, place.symbol, {}})) live.worker_of = kind;
    }
  }
  live.thread = live.worker_of != nullptr ? thread_role::worker : thread_role::plain;
}

HOOKCHECK_DETAIL_COLD_END
