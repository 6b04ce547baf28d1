// hook-fault: the fault is in a hook, or in a callback that it was running.
#pragma once

#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool is_in_hooks_allocator(const analysis& seen) {
  const suspect& hook = seen.hook;
  return hook.kind != nullptr &&
         (hook.kind->is_legacy_mpi_heap ||
          matches(hook.kind->signs.heap_functions, hook.at->function)) &&
         !seen.crash.is_stack_overflow &&
         (!seen.has(seen.own) || share_library(*hook.at, *seen.own));
}

inline bool explain_hook_fault(const analysis& seen, verdict_draft& out) {
  if (!seen.blames_hook) return false;
  const suspect& hook = seen.hook;
  const text title = accuse_hook(seen, out);
  if (is_in_hooks_allocator(seen)) {
    out.say(verdict_kind::hook_layer,
            hook.kind->signs.has_no_checks
                ? "the likeliest cause is the program's own overrun or double free; the fault is "
                  "in {}, which has no checks"
                : "the fault is in the allocator of {}, which points to an overrun or a bad free, "
                  "or to a block from another heap",
            {title});
    advise_on_heap(seen, out);
  } else {
    out.say(verdict_kind::hook_layer,
            seen.crash.is_stack_overflow ? "the stack overflowed in {}, which came round to itself"
            : hook.at <= seen.own || share_library(*hook.at, *seen.own)
                ? "the fault is in {}"
                : "the fault is in code that was called from {}",
            {title});
    advise_inspection(seen, out, "names the hooks that conflict");
  }
  out.offer(hook.kind, purpose::unpatch);
  out.offer(hook.kind, purpose::avoid_crash);
  return true;
}

HOOKCHECK_DETAIL_COLD_END
