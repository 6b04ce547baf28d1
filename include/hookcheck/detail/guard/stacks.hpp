// Taking the stack of a call, where the unwinder can do no harm.
#pragma once

#include "../sys/readable.hpp"
#include "locks.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

[[gnu::weak, gnu::visibility("default")]] const void* find_frame_entry(void*, void*) __asm__(
    "_Unwind_Find_FDE");

/// libgcc allocates under its lock as it sorts the frames that a JIT compiler has registered. The
/// functions that do so lie beside this one.
inline bool is_unwinders_call(address site) {
  return site - (address_of(&find_frame_entry) - 8192) < 12288;
}

/// Calls `unwind()`, unless the stack is nearly used up or the loader's list of objects cannot be
/// had. `site` is the call that has led into the guard.
template <class Unwind>
void unwind_if_safe(process_state& state, address site, Unwind unwind) {
  // Until libc has set `environ`, it may not even be relocated.
  if (::environ == nullptr || load(state.cannot_unwind) || is_unwinders_call(site) ||
      !can_read_byte(address_of(__builtin_frame_address(0)) - least_page))
    return;
  const errno_keeper keeper;
  // The child of a `fork` would find the list locked for ever, so `fork` waits for this count.
  __atomic_add_fetch(&state.unwinding, 1, __ATOMIC_SEQ_CST);
  if (__atomic_load_n(&state.forking, __ATOMIC_SEQ_CST) == 0) {
    const object_list_lock lock;
    if (lock.timed_out()) {
      store(state.cannot_unwind, true);
    } else {
      unwind();
    }
  }
  __atomic_sub_fetch(&state.unwinding, 1, __ATOMIC_SEQ_CST);
}

inline void stop_unwinding_for_fork(process_state& state) {
  __atomic_add_fetch(&state.forking, 1, __ATOMIC_SEQ_CST);
  for (unsigned attempt = 0;
       attempt < 10000 && __atomic_load_n(&state.unwinding, __ATOMIC_SEQ_CST) != 0; ++attempt)
    wait_a_little(attempt);
}

inline void resume_unwinding(process_state& state) {
  __atomic_sub_fetch(&state.forking, 1, __ATOMIC_SEQ_CST);
}

[[gnu::noinline]] inline stack_id add_stack(thread_record& mine, address site, address frame) {
  process_state& state = *mine.process;
  // Memcheck has its own stacks. A coroutine's may end in a frame that cannot be unwound.
  if (state.under_memcheck || mine.is_unwinding || mine.stack_top - frame > address{1} << 36)
    return 0;
  captured_stack taken;
  if (!walk_from(site, frame, mine.stack_top, state.frames, taken)) {
    mine.is_unwinding = true;
    taken = {{{site}, 1}, {}, {}, false};
    unwind_if_safe(state, site, [&] { capture_from(site, taken, &state.frames); });
    mine.is_unwinding = false;
    // New code is at work, and may have brought a handler for SIGSEGV.
    if (load(state.watch.has_matched) && load(state.pages.blocks) != 0)
      take_signal(*state.signals, SIGSEGV);
  }
  const stored_stack* stored = state.stacks.add(taken.calls);
  if (stored == nullptr) return 0;
  mine.stacks.add(frame, taken, *stored);
  return stored->id;
}

/// The stack of the call that returns to `site`, or 0.
[[gnu::noinline]] inline stack_id stack_at(thread_record& mine, address site) {
  const address frame = address_of(__builtin_frame_address(0));
  const stack_id known = mine.stacks.find(site, frame);
  return known != 0 ? known : add_stack(mine, site, frame);
}

/// Null if the block has none, or its history has been overwritten.
inline stored_stack* stack_of(const process_state& state, stack_id id, address site) {
  stored_stack* stack = state.stacks.find(id);
  return stack != nullptr && stack->calls.at[0] == site ? stack : nullptr;
}

HOOKCHECK_DETAIL_GUARD_END
