// Every layer that has a name.
#pragma once

#include "fortran.hpp"
#include "glibc.hpp"
#include "guard.hpp"
#include "jemalloc.hpp"
#include "julia.hpp"
#include "jvm.hpp"
#include "libfabric.hpp"
#include "mimalloc.hpp"
#include "mpich.hpp"
#include "opal_patcher.hpp"
#include "openmp.hpp"
#include "psm.hpp"
#include "ptmalloc2.hpp"
#include "python.hpp"
#include "sanitizers.hpp"
#include "scudo.hpp"
#include "shared_runtimes.hpp"
#include "tbbmalloc.hpp"
#include "tcmalloc.hpp"
#include "ucm_devices.hpp"
#include "valgrind.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

// An object, or a frame, is the first layer that it matches.
// clang-format off
inline constexpr const layer* known_layers[] = {
#ifndef HOOKCHECK_DETAIL_KNOWS_ONLY_GLIBC  // for the test that real messages need no such knowledge
    &asan_layer,
    &tsan_layer,
    &valgrind_layer,
    &guard_layer,
    &jemalloc_layer,
    &mimalloc_layer,
    &tcmalloc_layer,
    &tbbmalloc_layer,
    &scudo_layer,
    &ucm_cuda_layer,
    &ucm_rocm_layer,
    &ucm_level_zero_layer,
    &ucm_layer,
    &opal_patcher_layer,
    &opal_ptmalloc2_layer,
    &mvapich_ptmalloc2_layer,
    &libfabric_layer,
    &cuda_layer,
    &rocm_layer,
    &level_zero_layer,
    &mpich_gpu_layer,
    &cray_mpich_layer,
    &psm_layer,
    &gfortran_layer,
    &intel_fortran_layer,
    &openmp_layer,
    &python_layer,
    &julia_layer,
    &jvm_layer,
#endif
    &glibc_debug_layer,
    &glibc_layer,
};

inline constexpr layer_extras known_extras[] = {
    jemalloc_extras,
    mimalloc_extras,
    tcmalloc_extras,
    ucm_extras,
    opal_patcher_extras,
    libfabric_extras,
    julia_extras,
    jvm_extras,
};
// clang-format on

/// `kind` may be null.
inline layer_extras extras_of(const layer* kind) {
  for (const layer_extras& each : known_extras) {
    if (each.kind == kind) return each;
  }
  return {kind};
}

constexpr std::size_t count_entry_points() {
  std::size_t count = range<entry_point>{common_entry_points}.size();
  for (const layer* kind : known_layers) count += kind->entry_points.size();
  return count;
}

inline constexpr std::size_t entry_count = count_entry_points();

/// The common entry points, and then those of the layers.
struct entry_table {
  constexpr entry_table() {
    std::size_t count = 0;
    for (const entry_point& entry : common_entry_points) all[count++] = &entry;
    for (const layer* kind : known_layers) {
      for (const entry_point& entry : kind->entry_points) all[count++] = &entry;
    }
  }

  /// `entry_count` if there is none.
  [[gnu::noinline]] unsigned index_of(symbol_name name) const {
    unsigned index = 0;
    while (index < entry_count && (all[index]->symbol.hash != name.hash ||
                                   std::strcmp(all[index]->symbol.spelling, name.spelling) != 0))
      ++index;
    return index;
  }

  entry_id all[entry_count] = {};
};

inline constexpr entry_table known_entries;

/// The layer whose library `file` sets fault handlers that only print; or null.
inline const layer* fault_printer_named(text file) {
  for (const layer* kind : known_layers) {
    if (!kind->prints_faults.files.empty() && matches(kind->prints_faults.files, file)) return kind;
  }
  return nullptr;
}

/// The runtime whose library `file` faults on purpose; or null.
inline const layer* runtime_named(text file) {
  for (const layer* kind : known_layers) {
    if (!kind->uses_faults.files.empty() && matches(kind->uses_faults.files, file)) return kind;
  }
  return nullptr;
}

/// Calls `visit(layer, words)` for each message of one sort.
template <class Visit>
void for_each_message(text crash_signs::*sort, Visit visit) {
  for (const layer* kind : known_layers) {
    for (text rest = kind->signs.*sort; !rest.empty();) visit(*kind, take_until(rest, "|"));
  }
}

HOOKCHECK_DETAIL_PLAIN_END
