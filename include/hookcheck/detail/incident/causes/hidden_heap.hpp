// hidden-heap: the fault is in an allocator that a library keeps to itself.
#pragma once

#include "split_heap.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool is_in_hidden_heap(const analysis& seen, const object& library) {
  const route* usual = usual_route(*seen.process(), malloc_entry);
  if (library.is_program || library.is_cxx_runtime || library.is_loader || library.uses_guard ||
      is_layers_library(library) || library.imported.contains(free_entry) ||
      (usual != nullptr && passes_through(*usual, &library)))
    return false;
  for (const frame* one = seen.own; seen.owner_of(one) == &library; ++one) {
    const layer* kind = layer_of(*one);
    if (kind != nullptr ? !kind->signs.is_hook
                        : is_heap_function(*one) && !contains(one->function, "operator"))
      return true;
  }
  // In a stripped library, the allocator's code is like any other.
  return library.hidden_heap != nullptr && seen.own->function.empty() &&
         (seen.crash.signal == SIGABRT || seen.crash.live.holds_glibc_block);
}

/// For a crash that has another cause. A block of a hidden heap may have come to another heap, and
/// nothing shows whose a block was.
inline void note_hidden_heaps(const analysis& seen, verdict_draft& out) {
  if (seen.process() == nullptr || seen.crash.is_stack_overflow) return;
  findings found{out.memory(), "split-heap", {}, {}};
  for (const object& each : seen.process()->objects) {
    if (each.hidden_heap != nullptr &&
        (&each == seen.owner_of(seen.own) || may_be_foreign_block(seen)))
      report_hidden_heap(*seen.process(), each, severity::note, found);
  }
  out.made.notes = found.items;
}

inline bool explain_hidden_heap(const analysis& seen, verdict_draft& out) {
  if (seen.process() == nullptr || seen.crash.is_stack_overflow) return false;
  const object* library = seen.owner_of(seen.own);
  if (library == nullptr || !library->settled || !is_in_hidden_heap(seen, *library)) return false;
  findings found{out.memory(), "split-heap", {}, {}};
  report_hidden_heap(*seen.process(), *library, severity::error, found);
  if (found.items.empty()) return false;
  const finding& split = found.items[0];
  lead_with(split, verdict_kind::hook_layer, seen, out);
  out.made.layer = split.layers[split.layers.size() - 1];
  return true;
}

HOOKCHECK_DETAIL_COLD_END
