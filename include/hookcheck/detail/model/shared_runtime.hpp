// A runtime that keeps state for the whole process, and that packages bundle under other names.
// `layers/shared_runtimes.hpp` lists the descriptors.
#pragma once

#include "../sys/elf.hpp"
#include "result.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

struct object;
struct snapshot;

/// Whatever does not apply is zero.
struct shared_runtime {
  const char* name;
  const char* finding;  ///< the id under which a split is reported
  severity level;       ///< of a split that the slots show

  // An object is a copy if it defines one of `symbols`, and `is_copy` does not say otherwise.
  range<symbol_name> symbols;
  bool (*is_copy)(const elf_image&);
  bool (*is_stub)(const elf_image&);  ///< a copy that only pretends, for a serial build

  // Patterns of the names that share state.
  text starts;    ///< the calls that make the state
  text asks;      ///< those that are wrong unless the same copy has made it
  text bindings;  ///< patterns of files that only pass such calls on

  /// One start serves all callers. Otherwise it only serves the code that the starter calls.
  bool starts_once;
  /// The state is in variables that the loader may take from another copy. So a copy's own slots
  /// count, and both copies must be in use to do harm.
  bool shares_variables;
  bool (*is_started)(const object& copy);
  /// The proof that `other` keeps `copy` from its work; or empty.
  text (*find_harm)(const snapshot&, const object& copy, const object& other, arena&);
  /// Whether preloading `copy` lets it serve the callers of `other` too. Null if it never does.
  bool (*can_replace)(const object& copy, const object& other);

  const char* risk;
  const char* rebuild;  ///< the lasting cure; `{}` is the library to be built again
};

/// The first slot by which `caller` starts a copy, or asks it.
struct runtime_call {
  const object* caller;
  const object* copy;
  text name;
  bool starts;
};

struct runtime_copy {
  const object* owner;
  bool is_stub;
  bool is_started;
  const object* harmed_by;  ///< another copy, or null
  text harm;
};

/// A runtime of which the process has more than one copy.
struct duplicated_runtime {
  const shared_runtime* kind;
  list<runtime_copy> copies;  ///< in load order
  list<runtime_call> calls;
};

HOOKCHECK_DETAIL_PLAIN_END
