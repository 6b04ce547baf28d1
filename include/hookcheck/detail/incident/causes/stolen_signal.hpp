// stolen-signal: a handler that only prints took a fault that another would have mended.
#pragma once

#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Who has the signal of the first fault in the dying process; or null.
inline const fault_handler* handler_of_fault(const analysis& seen) {
  const std::size_t index = index_of_signal(seen.crash.live.first_signal);
  return seen.process() == nullptr || index >= fault_signal_count
             ? nullptr
             : &seen.process()->faults.of[index];
}

/// Whether the handler that was replaced would have taken this fault for its own.
inline bool lost_its_handler(const analysis& seen) {
  const fault_handler* it = handler_of_fault(seen);
  if (it == nullptr || !is_stolen(*it)) return false;
  const bool is_closed_page = seen.crash.code == fault_code::denied;
  if (it->runtime == nullptr) return it->recovers != recovery::opens_pages || is_closed_page;
  // A runtime knows the faults of the code that it has compiled.
  const object* place = object_at(*seen.process(), seen.crash.live.instruction);
  return is_closed_page || place == nullptr || place == it->victim;
}

/// By the frames alone; null if there is none.
inline const layer* runtime_that_faults(const analysis& seen) {
  const incident& crash = seen.crash;
  if (crash.signal != SIGSEGV || seen.has_suspect() || !seen.is_direct() || !seen.has(seen.fault) ||
      is_in_libc(*seen.fault))
    return nullptr;
  for (const layer* kind : known_layers) {
    const auto faults_there = extras_of(kind).faults_there;
    if (faults_there != nullptr &&
        faults_there(*seen.fault, seen.has(seen.own) ? seen.own : nullptr,
                     crash.code == fault_code::denied,
                     matches(kind->signs.commands, file_name(crash.log.program))))
      return kind;
  }
  return nullptr;
}

/// For a crash that has another cause.
inline void admit_unknown_handler(const analysis& seen, verdict_draft& out) {
  const fault_handler* it = handler_of_fault(seen);
  if (it == nullptr || it->recovers != recovery::unknown) return;
  out.admit("whether the handler of {}, which {} has replaced, would have gone on from this fault",
            {it->victim->name, it->printer->name});
}

inline bool explain_stolen_signal(const analysis& seen, verdict_draft& out) {
  if (lost_its_handler(seen) && lead_with("stolen-signal", verdict_kind::hook_layer, seen, out))
    return true;
  const layer* printer = printing_layer(seen.crash);
  const layer* runtime =
      printer != nullptr && printer->signs.takes_signals ? runtime_that_faults(seen) : nullptr;
  if (runtime == nullptr) return false;
  out.accuse({nullptr, printer});
  out.say(
      verdict_kind::hook_layer,
      "the signal handler of {} took a SIGSEGV that {} raises on purpose and must handle itself",
      {printer->name, runtime->name});
  out.offer(printer, purpose::leave_signals);
  return true;
}

HOOKCHECK_DETAIL_COLD_END
