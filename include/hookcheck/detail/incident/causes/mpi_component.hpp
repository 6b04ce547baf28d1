// mpi-component: the fault is under a part of MPI that can be left out.
#pragma once

#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool explain_mpi_component(const analysis& seen, verdict_draft& out) {
  const component part = find_component(seen.frames, seen.fault, out.memory());
  if (part.title.empty()) return false;
  out.say(verdict_kind::unrelated, "the fault is under {}; {}",
          {part.title, cleared_by_frames(seen)});
  if (!seen.is_launcher && (seen.own != seen.fault || part.copies_messages))
    out.prove(
        "it may have been copying a message: check the call's buffer, count and datatype first");
  out.advise(part.leave_out);
  advise_on_program(seen, out);
  return true;
}

HOOKCHECK_DETAIL_COLD_END
