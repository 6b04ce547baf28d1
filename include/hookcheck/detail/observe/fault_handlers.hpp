// Who has the fault signals, and whose handler a taker has replaced.
#pragma once

#include "../sys/handler_chain.hpp"
#include "../sys/notes.hpp"
#include "recovery.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// How the crash handler's state starts, in every release. Its signals start as `fault_signals`.
struct crash_chains {
  chain_entries entries;
  handler_chain chains[fault_signal_count];
};

/// `handler`, or the one that it stands in front of if it is the crash handler. `image` holds it.
inline address behind_crash_handler(const elf_image& image, std::size_t index, address handler) {
  const address anchor = note_target(image, note_type::crash_handler);
  const auto* state = pointer_at<const crash_chains>(anchor == 0 ? 0 : load_word(anchor));
  for (std::size_t level = 0; state != nullptr && level < chain_levels; ++level) {
    if (address_of(state->entries.at[level]) == handler)
      return address_of(state->chains[index].displaced[level].sa_handler);
  }
  return handler;
}

inline address behind_crash_handler(const snapshot& process, std::size_t index, address handler) {
  const object* owner = object_at(process, handler);
  return owner == nullptr || !owner->settled ? handler
                                             : behind_crash_handler(owner->image, index, handler);
}

inline const signal_taker* taker_at(const snapshot& process, address handler) {
  const object* owner = object_at(process, handler);
  return owner == nullptr ? nullptr : taker_named(owner->name);
}

/// Fills in the record of one signal, whose handler is `code`. `before` is the one that is known
/// to have been there earlier, or 0. What the taker itself has kept counts for more.
inline void observe_fault_handler(snapshot& process, arena& memory, std::size_t index, address code,
                                  address before) {
  fault_handler& it = process.faults.of[index] = {};
  it.code = code;
  it.taker = taker_at(process, code);
  if (it.taker == nullptr) return;
  it.holder = object_at(process, code);
  it.replaced = before;
  // Nothing of the program's has run before a library that is loaded at start-up.
  address kept = 0;
  if (it.taker->read_replaced != nullptr && it.holder->settled &&
      it.holder->opened_with != nullptr &&
      it.taker->read_replaced(*it.holder, fault_signals[index], kept)) {
    kept = behind_crash_handler(process, index, kept);
    if (taker_at(process, kept) == nullptr) it.replaced = kept;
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
        taker_at(process, before.code) == nullptr ? before.code : before.replaced);
  }
}

HOOKCHECK_DETAIL_COLD_END
