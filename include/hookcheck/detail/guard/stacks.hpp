// Taking the stack of a call, where that can do no harm.
#pragma once

#include "../stack/raw_stack.hpp"
#include "blocks/annotations.hpp"
#include "locks.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// libgcc allocates under its lock as it sorts the frames that a JIT compiler has registered. The
/// functions that do so lie beside this one.
inline bool is_unwinders_call(address site) {
  return site - (address_of(&find_frame_entry) - 8192) < 12288;
}

/// Calls `unwind()` and returns true, unless the stack is nearly used up or the loader's list of
/// objects cannot be had. `site` is the call that has led into the guard.
template <class Unwind>
bool unwind_if_safe(process_state& state, address site, Unwind unwind) {
  // Until libc has set `environ`, it may not even be relocated.
  if (::environ == nullptr || load(state.cannot_unwind) || is_unwinders_call(site) ||
      !can_read_byte(address_of(__builtin_frame_address(0)) - least_page / 2))
    return false;
  const errno_keeper keeper;
  bool is_safe = false;
  __atomic_add_fetch(&state.unwinding, 1, __ATOMIC_SEQ_CST);  // `fork` waits for this count
  if (__atomic_load_n(&state.forking, __ATOMIC_SEQ_CST) == 0) {
    const object_list_lock lock;
    is_safe = !lock.timed_out();
    if (is_safe) unwind();
    if (!is_safe) store(state.cannot_unwind, true);
  }
  __atomic_sub_fetch(&state.unwinding, 1, __ATOMIC_SEQ_CST);
  return is_safe;
}

[[gnu::noinline, gnu::cold]] inline bool read_rule(process_state& state, address site,
                                                   address instruction, frame_rule& rule) {
  return unwind_if_safe(state, site, [&] { rule = read_frame_rule(instruction); });
}

[[gnu::always_inline]] inline frame_rule rule_at(process_state& state, address site,
                                                 address instruction) {
  return state.rules.find(instruction, [&](address unknown, frame_rule& rule) {
    return read_rule(state, site, unknown, rule);
  });
}

/// Calls `visit(instruction)` for this thread's frames while that returns true: from the one that
/// the signal of `context` has stopped, or else from here. It works on any stack.
template <class Visit>
[[gnu::noinline]] void walk_any_stack(process_state& state, address site, const void* context,
                                      Visit visit) {
  if (!calls_push_return_address) {
    unwind_if_safe(state, site, [&] {
      walk_stack([&](_Unwind_Context* /*frame*/, address at, bool /*was_interrupted*/) {
        return visit(at);
      });
    });
    return;
  }
  frame_cursor at = frame_cursor::above(address_of(__builtin_frame_address(0)));
  if (context != nullptr) {
    const interruption stopped = interruption_of(context);
    at = {stopped.instruction, stopped.stack, frame_pointer_of(context), 0};
  }
  for (address back = context == nullptr ? 1 : 0;
       visit(at.instruction) &&
       at.step(rule_at(state, site, at.instruction - back), can_read_byte);)
    back = 1;
}

/// The number of the stack that has only `site`. It is `stack_store::limit` or more unless the
/// table of sites has it.
[[gnu::always_inline]] inline address known_site(const process_state& state, address site) {
  return load(state.sites[site % least_page]) ^ site / least_page << stack_store::id_bits;
}

/// The same, or 0. A site that may be watched stays out of the table, and so off the fast path.
[[gnu::noinline]] inline stack_id number_of_site(process_state& state, address site) {
  if (const address known = known_site(state, site); known < stack_store::limit)
    return static_cast<stack_id>(known);
  const stored_stack* stored = state.stacks.add({&site, 1});
  const stack_id id = stored == nullptr ? 0 : stored->id;
  if (!state.watch.is_on || state.watch.id.site >> 8 != site % least_page)
    store(state.sites[site % least_page], site / least_page << stack_store::id_bits | id);
  return id;
}

/// A coroutine's stack may be too small to walk it.
inline bool is_on_own_stack(thread_record& mine, address here) {
  if (mine.stack.is_known_to_hold(here)) return true;
  const span* block = mine.process->spans.find(here);
  const auto self = static_cast<address>(mine.handle);
  return (block == nullptr || (self > here && self < block->end)) && mine.stack.holds(here);
}

[[gnu::noinline]] inline stack_id walk_and_store(thread_record& mine, address site, address here) {
  process_state& state = *mine.process;
  captured_stack taken;
  mine.is_unwinding = true;
  if (calls_push_return_address) {
    const auto rules = [&](address instruction) { return rule_at(state, site, instruction); };
    capture_from(site, here, mine.stack.top(), rules, taken);
  } else {
    taken.has_slots = false;
    taken.calls = {{site}, 0};
    walk_any_stack(state, site, nullptr, [&](address at) {
      if (taken.calls.size != 0 || at == site) taken.calls.at[taken.calls.size++] = at;
      return taken.calls.size < return_addresses::most;
    });
    taken.calls.size = larger(taken.calls.size, 1);
  }
  mine.is_unwinding = false;
  const stored_stack* stored = state.stacks.add({taken.calls.at, taken.calls.size});
  if (stored == nullptr) return number_of_site(state, site);
  if (++mine.walks == 256) map_once(mine.stacks, sizeof(stack_cache));
  // A walk that was kept from reading a rule is not to be remembered.
  if (mine.stacks != nullptr && taken.calls.size > 1) mine.stacks->add(here, taken, *stored);
  return stored->id;
}

/// The stack of the call that returns to `site`, or that call alone, or 0.
[[gnu::noinline]] inline stack_id stack_at(thread_record& mine, address site) {
  const address here = address_of(__builtin_frame_address(0));
  if (const stack_id known = mine.stacks == nullptr ? 0 : mine.stacks->find(site, here))
    return known;
  // Memcheck has its own stacks, but a scope cannot ask for those.
  const private_access access;
  const bool may_walk = (!mine.process->under_memcheck || load(mine.process->scope_depth) != 0) &&
                        !mine.is_unwinding && is_on_own_stack(mine, here);
  const stack_id taken =
      may_walk ? walk_and_store(mine, site, here) : number_of_site(*mine.process, site);
  __asm__ volatile("");  // the walk starts from this frame, so that call must not become a jump
  return taken;
}

HOOKCHECK_DETAIL_GUARD_END
