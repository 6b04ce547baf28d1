// Who has the fault signals, and whose handler a backtrace printer has replaced.
#pragma once

#include "../sys/dispatcher.hpp"
#include "recovery.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// `handler`, or the one that it stands in front of if it is the dispatcher. `image` holds it.
inline address behind_crash_handler(const elf_image& image, std::size_t index, address handler) {
  const auto* all = shared_state_of<dispatcher>(image);
  const std::size_t level = all == nullptr ? chain_levels : all->level_of(handler);
  return level == chain_levels
             ? handler
             : address_of(all->chains[fault_signals[index]].at[level].action.sa_handler);
}

inline address behind_crash_handler(const snapshot& process, std::size_t index, address handler) {
  const object* owner = object_at(process, handler);
  return owner == nullptr || !owner->settled ? handler
                                             : behind_crash_handler(owner->image, index, handler);
}

inline const layer* fault_printer_at(const snapshot& process, address handler) {
  const object* owner = object_at(process, handler);
  return owner == nullptr ? nullptr : fault_printer_named(owner->name);
}

/// Fills in the record of one signal, whose handler is `code`. `before` is the one that is known
/// to have been there earlier, or 0. What the printer itself has kept counts for more.
inline void observe_fault_handler(snapshot& process, arena& memory, std::size_t index, address code,
                                  address before) {
  fault_handler& it = process.faults.of[index] = {};
  it.code = code;
  it.printer = fault_printer_at(process, code);
  if (it.printer == nullptr) return;
  it.holder = object_at(process, code);
  it.replaced = before;
  // Nothing of the program's has run before a library that is loaded at start-up.
  address kept = 0;
  if (it.printer->prints_faults.read_replaced != nullptr && it.holder->settled &&
      it.holder->opened_with != nullptr &&
      it.printer->prints_faults.read_replaced(*it.holder, fault_signals[index], kept)) {
    kept = behind_crash_handler(process, index, kept);
    if (fault_printer_at(process, kept) == nullptr) it.replaced = kept;
  }
  observe_victim(process, it, fault_signals[index], memory);
}

inline void observe_fault_handlers(snapshot& process, arena& memory,
                                   const fault_handlers* earlier) {
  for (std::size_t index = 0; index < fault_signal_count; ++index) {
    const address code = behind_crash_handler(process, index, signal_handler(fault_signals[index]));
    const fault_handler before = earlier == nullptr ? fault_handler{} : earlier->of[index];
    observe_fault_handler(
        process, memory, index, code,
        fault_printer_at(process, before.code) == nullptr ? before.code : before.replaced);
  }
}

HOOKCHECK_DETAIL_PLAIN_END
