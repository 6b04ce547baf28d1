// stack-overflow: a thread has run out of stack.
#pragma once

#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// `ulimit -s unlimited` leaves a new thread 2 MiB, which is less than it usually has.
inline void advise_on_thread_stack(const live_facts& live, verdict_draft& out) {
  std::uint64_t gibibytes = 1;
  while (gibibytes << 30 < 4 * live.thread_stack) gibibytes *= 2;
  if (live.thread != thread_role::plain) {
    out.advise(command(format(out.memory(), "export OMP_STACKSIZE={}G", {gibibytes}),
                       "unless a recursion has no end"));
  }
  if (live.thread != thread_role::worker) {
    out.advise(command(format(out.memory(), "ulimit -s {}", {gibibytes << 20}),
                       "unless the thread's size is set, or a recursion has no end"));
  }
}

inline bool explain_stack_overflow(const analysis& seen, verdict_draft& out) {
  const incident& crash = seen.crash;
  if (!crash.is_stack_overflow) return false;
  const thread_role role = crash.live.thread;
  out.say(verdict_kind::unrelated, "the stack overflowed{}; that is neither the hooks nor the heap",
          {role == thread_role::main ? ""
           : role == thread_role::worker
               ? format(out.memory(), " on an {} thread", {crash.live.worker_of->name})
               : " on a thread"});
  if (role != thread_role::main) {
    advise_on_thread_stack(crash.live, out);
  } else if (crash.host.stack_limit != unlimited) {
    out.advise(command(larger_stacks, "unless a recursion has no end"));
  }
  advise_on_program(seen, out);
  return true;
}

HOOKCHECK_DETAIL_COLD_END
