// A part of split-heap: an object replaces some of `new` and `delete`, and leaves the others to a
// checker. The C++ runtime would pass those on to the replaced ones, and the checker does not.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Whether `way` ends in an operator that has no means to call the one that it replaces.
inline bool is_self_made_operator(const route& way) {
  const object* owner = last_hop(serving(way)).owner;
  if (!is_operator(way.entry) || way.callers.empty() || owner == nullptr ||
      owner->kind != nullptr || owner->is_cxx_runtime)
    return false;
  for (const entry_id entry : owner->imported) {
    if (family_of(entry) == family::marker && !owner->is_program) return false;
  }
  return true;
}

/// The first caller that is no C++ runtime, or null. That imports all forms, and uses few.
inline const object* first_user_of(const route& way) {
  for (const object* caller : way.callers) {
    if (!caller->is_cxx_runtime) return caller;
  }
  return nullptr;
}

inline void report_partial_operators(const route& own, const route& checked, findings& out) {
  const object* owner = last_hop(serving(own)).owner;
  const object* checker = last_hop(checked).owner;
  draft split{out, severity::error};
  split.layer(checker);
  split.layer(owner);
  split.route(own);
  split.route(checked);
  split.proof("{} imports {}, served by {}; {} is served by {}",
              {first_user_of(checked)->name, label_of(checked.entry), title_of(checker),
               label_of(own.entry), owner->name});
  split.advise("have {} define {} too, or build it without its own operators",
               {owner->name, label_of(checked.entry)});
  split.submit("the checker ends the process at the first such block",
               "blocks can cross between the new and delete of {} and of {}",
               {owner->name, title_of(checker)});
}

inline const object* strict_checker(const snapshot& process) {
  for (const provider& each : process.providers) {
    const auto is_strict = layer_of(each.owner).tells_new_from_malloc;
    if (is_strict != nullptr && is_strict(process)) return each.owner;
  }
  return nullptr;
}

inline void find_partial_operators(const snapshot& process, findings& out) {
  const object* checker = strict_checker(process);
  if (checker == nullptr) return;
  for (const route& checked : process.routes) {
    if (last_hop(checked).owner != checker || !is_operator(checked.entry) ||
        first_user_of(checked) == nullptr)
      continue;
    for (const route& own : process.routes) {
      // Two heaps that a trial has told apart are reported as such.
      if (family_of(own.entry) == family_of(checked.entry) &&
          has(own.entry, frees) != has(checked.entry, frees) && is_self_made_operator(own) &&
          !are_apart(heap_of(own.source), heap_of(checked.source)))
        return report_partial_operators(own, checked, out);
    }
  }
}

HOOKCHECK_DETAIL_PLAIN_END
