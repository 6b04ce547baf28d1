// sent-signal: another process has sent the signal.
#pragma once

#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool explain_sent_signal(const analysis& seen, verdict_draft& out) {
  if (!seen.crash.is_from_outside || seen.crash.violated != nullptr || !seen.is_direct())
    return false;
  out.say(verdict_kind::unrelated,
          "another process has sent the signal; the frames show where this one was");
  out.accused = seen.hook.at;
  if (seen.hook.kind != nullptr) {
    out.prove("it was within {}, which matters if it had hung", {seen.hook.kind->signs.title});
    advise_inspection(seen, out, "if it had hung: names the hooks that conflict");
    return true;
  }
  text mpi_call;
  for (const frame& one : seen.frames) {
    if (matches("MPI_* PMPI_*", one.function)) mpi_call = one.function;
  }
  if (starts_with(mpi_call, "P")) mpi_call.remove_prefix(1);
  if (!mpi_call.empty()) out.prove("it was within {}", {mpi_call});
  advise_source_line(seen, out);
  out.advise(advice("if the job had hung, compare this place with that of the other ranks"));
  return true;
}

HOOKCHECK_DETAIL_COLD_END
