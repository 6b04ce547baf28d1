// mixed-mpi: two MPI libraries are loaded, and calls meant for one reach the other.
#pragma once

#include "draft.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline void report_crossings(const snapshot& process, const mpi_crossing& first, findings& out) {
  draft mixed{out, severity::error};
  list<const object*> callers;
  for (const mpi_crossing& each : process.mpi_crossings) {
    if (each.meant != first.meant) continue;
    callers.push(out.memory, each.caller);
    if (callers.size() <= 3)
      mixed.proof("{} was built for {}, and its {} reaches {}",
                  {each.caller->path, each.meant->name, each.call, each.reached->path});
  }
  mixed.layer(first.meant);
  mixed.layer(first.reached);
  const text names = names_of(out.memory, callers);
  if (!first.caller->preloaded_as.empty()) mixed.advise("do not preload {}", {first.caller->name});
  if (first.caller->is_program) {
    mixed.advise("link {} with {} alone, and with libraries that were built for it",
                 {first.caller->name, first.meant_family});
  } else {
    mixed.advise("rebuild {} with the compilers of {}, or all else with those of {}",
                 {names, first.reached_family, first.meant_family});
  }
  mixed.submit("their handles differ, so the first such call crashes or aborts the job",
               "{} {} built for {}, and {} {}",
               {names, callers.size() == 1 ? "was" : "were", first.meant_family,
                callers.size() == 1 ? "calls" : "call", first.reached_family});
}

/// Two MPI libraries that are only loaded, or that each have callers of their own, do no harm.
inline void find_mixed_mpis(const snapshot& process, findings& out) {
  list<const object*> reported;
  for (const mpi_crossing& each : process.mpi_crossings) {
    if (!reported.contains(each.meant)) report_crossings(process, each, out);
    reported.insert(out.memory, each.meant);
  }
}

HOOKCHECK_DETAIL_PLAIN_END
