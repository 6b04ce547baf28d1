// A hook that allocates while the allocator that called it holds a lock, read from the stacks of
// the threads that wait.
#pragma once

#include <hookcheck/detail/model/incident.hpp>
#include <hookcheck/detail/model/queries.hpp>
#include <hookcheck/detail/stack/names.hpp>

HOOKCHECK_DETAIL_COLD_BEGIN

/// The allocator whose code that is, or null. A library that has more in it, as libc and a
/// sanitizer's have, is one only within the entry points.
inline const object* allocator_at(const snapshot& process, const object& owner,
                                  address instruction) {
  for (const object& each : process.objects) {
    const crash_signs& signs = layer_of(&each).signs;
    if (each.has_heap && is_layers_library(each) && !signs.is_hook &&
        matches(signs.code.files, owner.name))
      return &each;
  }
  for (const entry_id entry : owner.defined) {
    const definition own = uses_heap(entry) ? definition_in(owner, entry) : definition{};
    if (owner.has_heap && !owner.uses_guard && instruction - own.where <= own.size) return &owner;
  }
  return nullptr;
}

/// An allocator and another library, of which one has called the other.
struct nested_call {
  const object* allocator;
  const object* hook;
  address in_hook;
  const raw_stack* stack;
};

struct nested_calls {
  list<nested_call> out_of;  ///< the allocator has called the hook
  list<nested_call> into;    ///< the hook has called the allocator
};

inline void add_nested_calls(const snapshot& process, const raw_stack& stack, nested_calls& found,
                             arena& memory) {
  nested_call last{nullptr, nullptr, 0, &stack};
  bool was_allocator = false;
  for (std::size_t index = 0; index < stack.size; ++index) {
    const address instruction = stack.at[index];
    const object* owner = object_at(process, instruction);
    if (index != 0 && stack.was_interrupted(index)) break;  // a handler is no hook
    if (owner == nullptr) continue;
    if (const object* allocator = allocator_at(process, *owner, instruction)) {
      last.allocator = allocator;
      if (!was_allocator && last.hook != nullptr) found.out_of.push(memory, last);
      was_allocator = true;
    } else if (owner != process.libc && !owner->is_cxx_runtime && !owner->is_loader &&
               !matches("libhookcheck* libpthread* libdl*", owner->name) &&
               !matches(layer_of(owner).signs.runtime.files, owner->name)) {
      last.hook = owner;
      last.in_hook = instruction;
      if (was_allocator) found.into.push(memory, last);
      was_allocator = false;
    }
  }
}

/// The call out of an allocator, if one thread waits beneath it and the same or another beneath the
/// call back. Else its `hook` is null.
inline nested_call find_deadlock(const snapshot& process, range<const raw_stack*> waiting,
                                 arena& memory) {
  nested_calls calls;
  for (const raw_stack* each : waiting) add_nested_calls(process, *each, calls, memory);
  for (const nested_call& out : calls.out_of) {
    for (const nested_call& back : calls.into) {
      // Any program calls its allocator, and one may also be that allocator.
      if (out.hook == back.hook && out.allocator == back.allocator && out.hook != out.allocator &&
          (out.stack == back.stack || !out.hook->is_program))
        return out;
    }
  }
  return {};
}

HOOKCHECK_DETAIL_COLD_END
