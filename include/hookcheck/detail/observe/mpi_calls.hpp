// Which MPI library each object was built for, and which one its calls reach.
#pragma once

#include "../layers/mpi_copies.hpp"
#include "callees.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline const mpi_family* family_of(const object* library) {
  return library == nullptr || !library->settled || library->copy_of != &mpi_runtime
             ? nullptr
             : mpi_family_of(library->image);
}

/// The MPI library of which `part` is the Fortran or C++ binding, or null.
inline const object* bound_library(const object& part) {
  if (!matches(mpi_bindings, part.name)) return nullptr;
  for (const object* needed : part.needed) {
    if (family_of(needed) != nullptr) return needed;
  }
  return nullptr;
}

/// Whether the interfaces differ in what the call is given.
inline bool takes_handles(text name) {
  if (matches("PMPI_* pmpi_*", name)) name = after(name, 1);
  return matches("MPI_* mpi_*", name) &&
         !matches(
             "MPI_Init* MPI_Finalize* MPI_Wti* MPI_Get_*version* MPI_Get_processor_name MPI_F_* "
             "MPI_Abi_get_version "
             "mpi_init* mpi_finalize* mpi_wti* mpi_fortran_*",
             name);
}

/// Sets `reached` and `call` if a call of `caller` ends in another family than that of `meant`.
inline bool find_crossing(const snapshot& process, const object& caller, mpi_crossing& found) {
  const bool is_binding = bound_library(caller) != nullptr;
  return any_slot(caller.image, [&](const char* name, address cell) {
    if (!takes_handles(name)) return false;
    const object* callee = callee_of(process, caller, name, cell);
    const object* behind = callee == nullptr ? nullptr : bound_library(*callee);
    found.reached = behind != nullptr ? behind : callee;
    const mpi_family* family = family_of(found.reached);
    const bool crosses =
        family != nullptr &&
        (family != family_of(found.meant) ||
         (behind != nullptr && !is_binding && find_crossing(process, *callee, found)));
    if (crosses) found.call = name;
    return crosses;
  });
}

/// By the handles that it names, and else by the libraries that it needs. Null if they do not tell.
inline const object* built_for(const object& caller, range<const object*> libraries) {
  const object* needed = nullptr;
  bool needs_several = false;
  bool numbers_differ = false;  // it needs two families whose handles are numbers
  for (const object* each : caller.needed) {
    const object* library = family_of(each) != nullptr ? each : bound_library(*each);
    if (library == nullptr) continue;
    const bool is_other = needed != nullptr && family_of(needed) != family_of(library);
    const bool has_numbers = family_of(library)->handles.empty();
    needs_several = needs_several || is_other;
    numbers_differ =
        numbers_differ || (is_other && has_numbers && family_of(needed)->handles.empty());
    if (needed == nullptr || has_numbers) needed = library;
  }
  for (const object* library : libraries) {
    const text handles = family_of(library)->handles;
    if (!handles.empty() && any_slot(caller.image, [&](const char* name, address /*cell*/) {
          return starts_with(name, handles);
        }))
      return library;
  }
  if (!needs_several) return needed;
  // A C program that has a communicator and names no handle has numbers for them.
  const bool uses_numbers = caller.is_program && imports(caller.image, "MPI_Comm_rank");
  return uses_numbers && !numbers_differ ? needed : nullptr;
}

inline void observe_mpi_calls(snapshot& process, arena& memory) {
  list<const object*> libraries;
  bool is_mixed = false;
  for (const object* each : process.runtime_copies) {
    if (process.runtime_copies.size() < 2 || family_of(each) == nullptr) continue;
    is_mixed = is_mixed || (!libraries.empty() && family_of(libraries[0]) != family_of(each));
    libraries.push(memory, each);
  }
  for (const object& caller : process.objects) {
    if (!is_mixed) return;
    if (!caller.settled || libraries.contains(&caller) || bound_library(caller) != nullptr)
      continue;
    mpi_crossing found{&caller, built_for(caller, libraries), nullptr, {}, {}, {}};
    if (found.meant == nullptr || !find_crossing(process, caller, found)) continue;
    found.call = copy(memory, found.call);
    found.meant_family = family_of(found.meant)->name;
    found.reached_family = family_of(found.reached)->name;
    process.mpi_crossings.push(memory, found);
  }
}

HOOKCHECK_DETAIL_PLAIN_END
