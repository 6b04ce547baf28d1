// dead-hook: one of glibc's four call hooks is set, and nothing calls it.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline bool is_called(const snapshot& process, const hook_variable& hook) {
  for (const route& way : process.routes) {
    for (const hop& step : way.hops) {
      if (step.how != mechanism::hook_variable || step.target != hook.value.target) continue;
      // glibc still calls a hook for the odd name that another allocator leaves to it.
      if (!way.callers.empty() || (way.usual && way.entry == hook.entry)) return true;
    }
  }
  // A route ends at a wrapper, though calls go on to glibc and its hook unless the wrapper has a
  // heap of its own. Only a hook that is no heap itself lets a trial show that.
  const route* usual = usual_route(process, hook.entry);
  if (usual == nullptr || usual->source == nullptr ||
      last_hop(*usual).how == mechanism::hook_variable ||
      (process.first_use_cell == 0 && first_object(process, glibc_debug_layer) == nullptr)) {
    return false;
  }
  const object* front = last_hop(*usual).owner;
  const provider* next = process.providers.begin();
  return is(front, guard_layer)
             ? process.underlying_allocator == process.libc ||
                   is(process.underlying_allocator, glibc_debug_layer)
             : front != nullptr && front->kind == nullptr && next->owner == process.libc &&
                   (has_heap(hook.value.owner) || !are_apart(heap_of(usual->source), next));
}

inline void report_dead_hooks(const snapshot& process, const object* owner, findings& out) {
  constexpr const char* debug_library = "libc_malloc_debug.so.0";
  draft dead{out, severity::warning};
  dead.layer(owner);
  list<text> names;
  for (const hook_variable& hook : process.hook_variables) {
    if (hook.value.owner != owner || is_called(process, hook)) continue;
    names.insert(out.memory, hook.name);
    if (const route* way = usual_route(process, hook.entry)) dead.route(*way);
  }
  const route* usual = usual_route(process, malloc_entry);
  const object* server = usual == nullptr ? nullptr : first_hop(*usual).owner;
  if (process.sole_heap != nullptr) {
    dead.proof("{}'s heap calls no hooks", {process.sole_heap->kind->name});
    dead.advise("run without {}", {process.sole_heap->kind->name});
  } else if (server != process.libc && !is(server, glibc_debug_layer)) {
    dead.proof("{} serves malloc, and calls no hooks", {title_of(server)});
    if (process.first_use_cell == 0 && server != nullptr && !server->preloaded_as.empty()) {
      cure_by_preloading(process,
                         first_object(process, glibc_debug_layer) == nullptr ? debug_library : "",
                         server, dead);
    } else {
      cure_by_removing_heap(process, server, dead);
    }
  } else if (process.first_use_cell == 0 && server == process.libc) {
    dead.proof("glibc {} keeps the variables, but since 2.34 only its debug library calls them",
               {process.host.glibc});
    cure_by_preloading(process, debug_library, nullptr, dead);
  } else {
    dead.proof("{} reads another copy of the variable", {title_of(server)});
    dead.advise("have {} declare the variable extern, as <malloc.h> does", {title_of(owner)});
  }
  dead.submit("the library that set it sees no allocation, and whatever it tracks is wrong",
              "{} set {}, which nothing calls", {title_of(owner), enumerate(out.memory, names)});
}

inline void find_dead_hooks(const snapshot& process, findings& out) {
  list<const object*> reported;
  for (const hook_variable& hook : process.hook_variables) {
    if (is_called(process, hook) || reported.contains(hook.value.owner)) continue;
    reported.push(out.memory, hook.value.owner);
    report_dead_hooks(process, hook.value.owner, out);
  }
}

HOOKCHECK_DETAIL_PLAIN_END
