// stolen-signal: a library has replaced a fault handler that the program or its runtime needs.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline bool is_stolen(const fault_handler& it) {
  return it.recovers > recovery::unknown || it.has_recovered;
}

/// Each printer that is loaded must keep off, or the next one has the signal.
inline void cure_theft(const snapshot& process, const fault_handler& first, unsigned signals,
                       draft& out) {
  cure all{};
  bool can_be_chained = true;
  for (const object& each : process.objects) {
    const layer* printer = fault_printer_named(each.name);
    const cure own = printer == nullptr
                         ? cure{}
                         : printer->prints_faults.leave(process, each, signals,
                                                        &each == first.holder, out.memory());
    if (own.words.empty() || contains(all.words, own.words)) continue;
    all = join_cures(out.memory(), all, own);
    // One that defines the call finds libc's by itself, past any preloaded library.
    can_be_chained = can_be_chained && !defines(each.image, "sigaction");
  }
  if (!all.words.empty()) out.offer(all);
  if (first.runtime == nullptr) {
    out.advise("set the handler after {} is loaded", {first.holder->name});
  } else if (first.runtime->uses_faults.chaining_library != nullptr && can_be_chained) {
    const text path = first.victim->path;
    const text folder{path.data(), path.size() - first.victim->name.size()};
    const text library =
        format(out.memory(), "{}{}", {folder, first.runtime->uses_faults.chaining_library});
    out.offer(preloading(process, library, {}, "", out.memory()));
  }
}

inline void report_theft(const snapshot& process, const fault_handler& first, findings& out) {
  // Code that can recover has not been shown to need to.
  draft theft{
      out, first.runtime != nullptr || first.has_recovered ? severity::error : severity::warning};
  unsigned signals = 0;
  list<text> names;
  for (std::size_t index = 0; index < fault_signal_count; ++index) {
    if (!is_stolen(process.faults.of[index])) continue;
    signals |= signal_bit(fault_signals[index]);
    names.push(out.memory,
               format(out.memory, "SIG{}", {signal_abbreviation(fault_signals[index])}));
  }
  const text taken = enumerate(out.memory, names);
  theft.layer_named(first.printer->id);
  theft.proof("{} has {}, and only prints a backtrace", {first.holder->path, taken});
  if (first.runtime != nullptr) {
    theft.proof("{} faults on purpose, for {}",
                {first.runtime->name, first.runtime->uses_faults.uses});
    signals |= first.runtime->uses_faults.signals;
  } else {
    theft.proof("the handler before it, {}+{}, {}",
                {first.victim->name, hex{first.replaced - first.victim->image.bias},
                 first.has_recovered                 ? "has recovered from a fault in this run"
                 : first.recovers == recovery::jumps ? "jumps back into the program"
                                                     : "opens pages, so that the program goes on"});
  }
  cure_theft(process, first, signals, theft);
  theft.submit("the next fault that was meant for that handler ends the job",
               "{} has taken {} from {}",
               {first.printer->name, taken,
                first.runtime != nullptr ? first.runtime->name : first.victim->name});
}

/// Replacing a handler that only prints loses a backtrace, and no more.
inline void find_stolen_signals(const snapshot& process, findings& out) {
  for (const fault_handler& each : process.faults.of) {
    if (is_stolen(each)) return report_theft(process, each, out);
  }
  for (const fault_handler& each : process.faults.of) {
    if (each.recovers != recovery::unknown) continue;
    return out.unchecked.push(
        out.memory, {format(out.memory, "whether {} needs the fault handler that {} has replaced",
                            {each.victim->name, each.printer->name}),
                     "its code does not show that it lets the program go on"});
  }
}

HOOKCHECK_DETAIL_PLAIN_END
