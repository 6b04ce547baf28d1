// patch-race: a thread was inside a function while that was patched.
#pragma once

#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// The route whose jump lies around `where`, which is not its start.
inline const route* patch_around(const snapshot& process, address where) {
  for (const list<route>& routes : {process.routes, process.inner_routes}) {
    for (const route& way : routes) {
      if (way.hops.size() > 1 && way.hops[1].how == mechanism::patch &&
          where > first_hop(way).target && where < first_hop(way).target + way.hops[1].jump_end)
        return &way;
    }
  }
  return nullptr;
}

/// A thread that comes back from the old system call runs the jump's bytes from their middle, and
/// may get some way before it faults.
inline const route* patch_under_thread(const analysis& seen) {
  const live_facts& live = seen.crash.live;
  if (seen.process() == nullptr || live.first_signal == SIGABRT) return nullptr;
  const route* way = patch_around(*seen.process(), live.instruction);
  return way != nullptr ? way : patch_around(*seen.process(), live.last_system_call);
}

/// libc's stubs for these calls touch no memory, so they fault only while their code is replaced.
inline bool is_in_system_call_stub(const analysis& seen) {
  const incident& crash = seen.crash;
  return (crash.signal == SIGSEGV || crash.signal == SIGILL) && !crash.lacks_innermost &&
         !seen.has_suspect() && seen.is_direct() && seen.has(seen.fault) &&
         (is_in_libc(*seen.fault) || seen.fault->object.empty()) && seen.fault->in_function < 32 &&
         matches("munmap mmap mmap64 madvise mremap shmat shmdt brk",
                 system_call_name(*seen.fault));
}

/// Another patcher would take the first one's place.
inline void advise_against_patchers(const snapshot& process, const object* patcher,
                                    verdict_draft& out) {
  cure all{};
  for (const object& each : process.objects) {
    if (&each != patcher && !(layer_of(&each).never_chains && is_live(process, each))) continue;
    const list<cure> own =
        cures_of(process, layer_of(&each), each.version, purpose::unpatch, nullptr, out.memory());
    if (!own.empty()) all = join_cures(out.memory(), all, own[0]);
  }
  if (!all.words.empty()) out.advise(all);
}

inline bool explain_patch_race(const analysis& seen, verdict_draft& out) {
  if (seen.crash.is_stack_overflow) return false;
  const route* way = patch_under_thread(seen);
  if (way == nullptr && !is_in_system_call_stub(seen)) return false;
  const object* patcher = way == nullptr ? nullptr : last_hop(*way).owner;
  out.made.layer = layer_id(patcher);
  out.say(verdict_kind::hook_layer, "a thread was inside {} while {} patched it",
          {way == nullptr ? system_call_name(*seen.fault) : label_of(way->entry),
           way == nullptr ? "a library" : title_of(patcher)});
  if (way == nullptr) {
    out.prove("{} is only a system call, and cannot fault by itself", {out.name(seen.fault)});
    advise_inspection(seen, out, "names the library that patches it", true);
    out.offer(printing_layer(seen.crash), purpose::unpatch);
  } else {
    out.prove("it went on in the middle of the jump of {} bytes that leads to {}",
              {way->hops[1].jump_end, patcher == nullptr ? "the hook" : patcher->name});
    advise_against_patchers(*seen.process(), patcher, out);
  }
  out.advise(advice("start threads only after MPI_Init, and after that library is loaded"));
  return true;
}

HOOKCHECK_DETAIL_COLD_END
