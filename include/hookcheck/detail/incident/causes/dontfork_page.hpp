// dontfork-page: a child of `fork` has touched a page that its parent has kept to itself.
#pragma once

#include "blame.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool explain_dontfork_page(const analysis& seen, verdict_draft& out) {
  const missing_page page = seen.crash.live.page;
  if (page == missing_page::unexplained || seen.crash.is_from_outside) return false;
  out.say(verdict_kind::unrelated,
          "this child of fork has touched a page that its parent had marked MADV_DONTFORK, as RDMA "
          "libraries do with the buffers that they register");
  out.prove(page == missing_page::kept_by_parent
                ? "the parent has a mapping at {} with that mark, and the child has none"
                : "{} lies within the heap, and the child has no page there",
            {hex{seen.crash.fault_address}});
  if (seen.blames_heap) out.prove("the allocator keeps its own records in the same pages");
  out.advise(without_fork_marks);
  out.advise(advice("start the child before any buffer is registered, or with posix_spawn"));
  return true;
}

HOOKCHECK_DETAIL_COLD_END
