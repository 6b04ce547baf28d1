// hook-deadlock: a hook allocates while the allocator that called it holds a lock.
#pragma once

#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline void say_deadlock(verdict_draft& out, text event, text hook, text allocator) {
  out.say(verdict_kind::hook_layer, "{}: a hook of {} allocates while {} holds its lock",
          {event, hook, allocator});
}

inline void blame_deadlock(const analysis& seen, const hook_deadlock& call, verdict_draft& out) {
  const snapshot& process = *seen.crash.live.process;
  const object* hook = object_at(process, call.in_hook);
  const object* allocator = object_at(process, call.allocator->begin);
  out.made.layer = layer_id(hook);
  say_deadlock(out, "the job hung", call.hook->name, call.allocator->title);
  for (const frame& one : seen.frames) {
    if (one.instruction != call.in_hook) continue;
    out.accused = &one;
    out.made.function = one.function;
    out.made.fault = out.name(&one);
  }
  out.prove("{} has called {}, which has called it in turn, and a thread waits",
            {call.allocator->name, call.hook->name});
  findings scratch{out.memory(), "", {}, {}};
  draft cures{scratch, severity::error};
  if (!cure_by_layer(process, hook, purpose::unpatch, cures))
    cure_by_unloading(process, hook, cures);
  if (allocator != process.libc) cure_by_removing_heap(process, allocator, cures);
  cures.advise("have {} allocate nothing within its hooks", {call.hook->name});
  cures.submit("", "");
  for (const finding& each : scratch.items) {
    for (const cure& it : each.cures) out.advise(it);
  }
}

inline bool explain_hook_deadlock(const analysis& seen, verdict_draft& out) {
  const hook_deadlock& among_threads = seen.crash.live.deadlock;
  const suspect wrapper = seen.wait == nullptr ? suspect{} : find_reentry(seen.frames, seen.fault);
  if (among_threads.hook != nullptr) {
    blame_deadlock(seen, among_threads, out);
  } else if (wrapper.at != nullptr) {
    out.accuse(seen.hook.at != nullptr ? seen.hook : suspect{wrapper.at, nullptr});
    const text hook = wrapper.at->object.empty() ? out.name(wrapper.at) : library_of(*wrapper.at);
    say_deadlock(out, "the process hangs", hook, wrapper.kind->signs.title);
    out.prove("the allocator has called {}, which has called it in turn", {out.name(wrapper.at)});
    advise_inspection(seen, out, "names the hooks that conflict");
    if (seen.hook.at == nullptr)
      out.advise(
          command("unset LD_PRELOAD", "if that brings it; else link the program without it"));
    out.offer(seen.hook.kind, purpose::unpatch);
  } else {
    return false;
  }
  out.made.is_hang = true;
  return true;
}

HOOKCHECK_DETAIL_COLD_END
