// mixed-mpi: code that was built for one MPI has called another.
#pragma once

#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool is_in_other_mpi(const analysis& seen) {
  if (seen.process() == nullptr) return false;
  for (const mpi_crossing& each : seen.process()->mpi_crossings) {
    for (const frame* one = seen.fault; seen.has(one); ++one) {
      const object* owner = seen.owner_of(one);
      if (owner == each.reached || (one == seen.own && owner == each.caller)) return true;
    }
  }
  return false;
}

/// The handle of `MPI_COMM_WORLD` is told anywhere, and the others only within MPI.
inline bool is_at_integer_handle(const analysis& seen) {
  const address fault = seen.crash.fault_address;
  if (seen.crash.signal != SIGSEGV || seen.has_suspect()) return false;
  if (!seen.has(seen.own)) return is_near_world_handle(fault);
  return any_frame(seen.frames, is_in_mpi) &&
         (is_near_world_handle(fault) || (is_in_mpi(*seen.own) && is_near_other_handle(fault)));
}

inline bool explain_mixed_mpi(const analysis& seen, verdict_draft& out) {
  if (seen.crash.is_stack_overflow) return false;
  if (is_in_other_mpi(seen) && lead_with("mixed-mpi", verdict_kind::unrelated, seen, out))
    return true;
  if (!is_at_integer_handle(seen)) return false;
  const text family = integer_handle_family.name;
  out.say(verdict_kind::unrelated, "code that was built for {} has called another MPI library",
          {family});
  out.prove("the address {} is that of one of {}'s handles, taken for a pointer",
            {hex{seen.crash.fault_address}, family});
  advise_inspection(seen, out, "names the library that was built for the other MPI");
  return true;
}

HOOKCHECK_DETAIL_COLD_END
