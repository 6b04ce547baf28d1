// The runtimes that are loaded twice, and which callers reach which copy.
#pragma once

#include "../layers/shared_runtimes.hpp"
#include "callees.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The copy in which a call ends, behind a few bindings and profilers; or null.
inline const object* copy_behind(const snapshot& process, const shared_runtime& kind, text names,
                                 const object* callee) {
  for (int depth = 0; depth < 4 && callee != nullptr && callee->copy_of != &kind; ++depth) {
    const object& wrapper = *callee;
    callee = nullptr;
    any_slot(wrapper.image, [&](const char* name, address cell) {
      if (matches(names, name) && !defines(wrapper.image, name))
        callee = callee_of(process, wrapper, name, cell);
      return callee != nullptr;
    });
  }
  return callee != nullptr && callee->copy_of == &kind ? callee : nullptr;
}

/// Whether its slots tell what the process does. A wrapper imports all, whoever calls it.
inline bool is_runtimes_caller(const shared_runtime& kind, const object& caller) {
  if (!caller.settled || kind.asks.empty()) return false;
  if (caller.copy_of == &kind) return kind.shares_variables;
  for (const symbol_name& name : kind.symbols) {
    if (!caller.is_program && defines(caller.image, name)) return false;
  }
  return !matches(kind.bindings, caller.name);
}

inline void observe_runtime_calls(const snapshot& process, const object& caller,
                                  duplicated_runtime& found, arena& memory) {
  const shared_runtime& kind = *found.kind;
  const std::size_t first = found.calls.size();
  any_slot(caller.image, [&](const char* name, address cell) {
    const bool starts = matches(kind.starts, name);
    // A runtime's own library starts nothing unasked, unlike one that has it linked in.
    if (starts ? caller.is_cxx_runtime : !matches(kind.asks, name)) return false;
    const object* reached = copy_behind(process, kind, starts ? kind.starts : kind.asks,
                                        callee_of(process, caller, name, cell));
    bool is_new = reached != nullptr && (starts || reached != &caller);
    for (std::size_t at = first; at < found.calls.size(); ++at)
      is_new = is_new && (found.calls[at].copy != reached || found.calls[at].starts != starts);
    if (is_new) found.calls.push(memory, {&caller, reached, copy(memory, name), starts});
    return false;
  });
}

inline void examine_copies(const snapshot& process, duplicated_runtime& found, arena& memory) {
  const shared_runtime& kind = *found.kind;
  for (runtime_copy& each : found.copies) {
    each.is_stub = kind.is_stub != nullptr && kind.is_stub(each.owner->image);
    each.is_started = kind.is_started != nullptr && kind.is_started(*each.owner);
    for (const runtime_copy& other : found.copies) {
      if (kind.find_harm == nullptr || &other == &each || each.harmed_by != nullptr) continue;
      each.harm = kind.find_harm(process, *each.owner, *other.owner, memory);
      if (!each.harm.empty()) each.harmed_by = other.owner;
    }
  }
}

/// No slot is read unless a runtime has two copies.
inline void observe_runtime_copies(snapshot& process, arena& memory) {
  for (const shared_runtime* kind : shared_runtimes) {
    duplicated_runtime found{kind, {}, {}};
    for (const object* each : process.runtime_copies) {
      if (each->copy_of == kind) found.copies.push(memory, {each, false, false, nullptr, {}});
    }
    if (found.copies.size() < 2) continue;
    examine_copies(process, found, memory);
    for (const object& caller : process.objects) {
      if (is_runtimes_caller(*kind, caller)) observe_runtime_calls(process, caller, found, memory);
    }
    process.duplicated_runtimes.push(memory, found);
  }
}

HOOKCHECK_DETAIL_PLAIN_END
