// legacy-mpi-heap: an MPI library's own ptmalloc2 has replaced the heap.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline void find_legacy_mpi_heaps(const snapshot& process, findings& out) {
  for (const object& library : process.objects) {
    if (!layer_of(&library).is_legacy_mpi_heap) continue;
    draft legacy{out, severity::warning};
    bool live = false;
    for (const route& way : process.routes) {
      if (!uses_heap(way.entry) || way.callers.empty() || !passes_through(way, &library)) continue;
      legacy.route(way);
      live = true;
    }
    if (!live) {
      out.clear("{} is loaded, but serves nothing", {library.kind->name});
      continue;
    }
    legacy.layer(&library);
    if (library.defined.contains(malloc_entry)) {
      legacy.proof("{} defines malloc, and comes before libc", {library.name});
    } else if (process.activators.empty()) {
      legacy.proof("it set glibc's hooks at the first malloc");
    }
    for (const text reason : process.activators) legacy.proof("{}", {reason});
    cure_by_removing_heap(process, &library, legacy);
    cure_by_layer(process, &library, purpose::caveat, legacy);
    legacy.advise(
        "a crash inside it is usually an earlier overrun or double free in the program, which "
        "switching it off only hides: find that with guarded allocation or {}",
        {memory_checker.name});
    legacy.submit(
        "it has no integrity checks and defeats MALLOC_CHECK_, mallopt and mallinfo, so a small "
        "overrun crashes much later; fork beside a thread that allocates can crash too",
        "{} has replaced the heap", {title_of(&library)});
  }
}

HOOKCHECK_DETAIL_PLAIN_END
