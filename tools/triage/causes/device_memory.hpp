// device-memory: a transport has copied from memory that is mapped, and yet closed to the CPU.
#pragma once

#include <hookcheck/detail/incident/causes/advice.hpp>

HOOKCHECK_DETAIL_COLD_BEGIN

inline const layer* copier_of_closed_memory(const analysis& seen) {
  if (seen.crash.code != fault_code::denied || !seen.has(seen.own) ||
      (seen.own == seen.fault && !has_part("pack bcopy", seen.own->function)))
    return nullptr;
  for (const layer* kind : known_layers) {
    if (fits(kind->signs.transport, *seen.own)) return kind;
  }
  return nullptr;
}

inline bool explain_device_memory(const analysis& seen, verdict_draft& out) {
  const layer* copier = copier_of_closed_memory(seen);
  if (copier == nullptr) return false;
  out.say(verdict_kind::unrelated,
          "{} copied a buffer that is closed to the CPU, as device (GPU) memory is when it is "
          "taken for host memory",
          {copier->name});
  out.prove(
      "the address is mapped, but may not be accessed; a count that is too large can also do that");
  out.offer(copier, purpose::forget_devices);
  advise_inspection(seen, out, "names device allocations that the hooks miss");
  return true;
}

HOOKCHECK_DETAIL_COLD_END
