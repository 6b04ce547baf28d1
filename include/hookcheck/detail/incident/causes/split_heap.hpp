// split-heap: an allocator has failed in a process where blocks can cross between two heaps.
#pragma once

#include "blame.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool may_be_foreign_block(const analysis& seen) {
  // glibc's cache knows its own blocks by a key.
  if (contains(seen.crash.said.words, "double free detected")) return false;
  if (seen.blames_heap) return true;
  const object* owner = seen.owner_of(seen.own);
  return has_heap(owner) && (seen.blames_hook || owner->kind == nullptr) && !owner->is_program;
}

inline bool explain_split_heap(const analysis& seen, verdict_draft& out) {
  return seen.process() != nullptr && !seen.crash.is_stack_overflow && may_be_foreign_block(seen) &&
         lead_with("split-heap", verdict_kind::hook_layer, seen, out);
}

HOOKCHECK_DETAIL_COLD_END
