// A hook that allocates while the allocator that called it holds a lock, read from the stacks of
// the threads that wait.
#pragma once

#include "causes.hpp"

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
struct heap_call {
  const object* allocator;
  const object* hook;
  address in_hook;
  const call_stack* stack;
};

struct heap_calls {
  list<heap_call> out_of;  ///< the allocator has called the hook
  list<heap_call> into;    ///< the hook has called the allocator
};

inline void add_heap_calls(const snapshot& process, const call_stack& stack, heap_calls& found,
                           arena& memory) {
  heap_call last{nullptr, nullptr, 0, &stack};
  bool was_allocator = false;
  for (std::size_t index = 0; index < stack.size; ++index) {
    const address instruction = stack.instructions[index];
    const object* owner = object_at(process, instruction);
    if (index != 0 && stack.was_interrupted[index]) break;  // a handler is no hook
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
inline heap_call find_deadlock(const snapshot& process, range<const call_stack*> waiting,
                               arena& memory) {
  heap_calls calls;
  for (const call_stack* each : waiting) add_heap_calls(process, *each, calls, memory);
  for (const heap_call& out : calls.out_of) {
    for (const heap_call& back : calls.into) {
      // Any program calls its allocator, and one may also be that allocator.
      if (out.hook == back.hook && out.allocator == back.allocator && out.hook != out.allocator &&
          (out.stack == back.stack || !out.hook->is_program))
        return out;
    }
  }
  return {};
}

inline verdict judge_deadlock(const crash_scene& scene, const heap_call& call, arena& memory) {
  const snapshot& process = *scene.process;
  const object* hook = object_at(process, call.in_hook);
  const object* allocator = object_at(process, call.allocator->begin);
  verdict made{};
  made.kind = verdict_kind::hook_layer;
  made.layer = layer_id(hook);
  made.summary = format(memory, "the job hung: a hook of {} allocates while {} holds its lock",
                        {call.hook->name, call.allocator->title});
  for (const frame& one : scene.crash.frames) {
    if (one.instruction != call.in_hook) continue;
    made.function = one.function;
    made.fault = describe_frame(memory, one);
  }
  made.evidence.push(
      memory, format(memory, "{} has called {}, which has called it in turn, and a thread waits",
                     {call.allocator->name, call.hook->name}));
  findings none{memory, "", {}, {}};
  draft cures{none, severity::error};
  if (!cure_by_layer(process, hook, purpose::unpatch, cures))
    cure_by_unloading(process, hook, cures);
  if (allocator != process.libc) cure_by_removing_heap(process, allocator, cures);
  cures.advise("have {} allocate nothing within its hooks", {call.hook->name});
  cures.submit("", "");
  for (const finding& each : none.items) {
    for (const cure& it : each.cures) made.next.push(memory, as_next_step(memory, it));
  }
  return made;
}

HOOKCHECK_DETAIL_COLD_END
