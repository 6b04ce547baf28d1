// The runtimes of OpenMP, whose threads take the size of their stacks from `OMP_STACKSIZE`. Each
// copy knows only the parallel regions that it has started itself.
#pragma once

#include "../stack/names.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline constexpr layer openmp_layer = [] {
  layer it = named_layer("openmp", "OpenMP");
  it.signs.workers = {"libgomp* libomp* libiomp* libnvomp* libcraymp*",
                      "gomp_thread_start __kmp_launch_* _Z*__kmp_launch_*"};
  return it;
}();

/// LLVM's and Intel's runtimes have gcc's calls too, and gcc's has none of theirs.
inline bool has_all_openmp_calls(const object& copy, const object& other) {
  for (const char* name : {"__kmpc_fork_call", "GOMP_parallel_start"}) {
    if (defines(other.image, name) && !defines(copy.image, name)) return false;
  }
  return defines(copy.image, "__kmpc_fork_call") || defines(copy.image, "GOMP_parallel_start");
}

/// A tracer wraps some of the calls, and has no reason to wrap this one.
inline constexpr symbol_name openmp_symbols[] = {"omp_get_wtick"};

inline constexpr shared_runtime openmp_runtime = [] {
  shared_runtime it{};
  it.name = "OpenMP";
  it.finding = "duplicate-runtime";
  it.level = severity::warning;
  it.symbols = openmp_symbols;
  it.starts = "GOMP_parallel* __kmpc_fork_call";
  it.asks =
      "omp_get_thread_num* omp_get_num_threads* omp_in_parallel* GOMP_barrier GOMP_loop_* "
      "GOMP_single_* GOMP_sections_* __kmpc_barrier __kmpc_for_static_init* __kmpc_dispatch_init* "
      "__kmpc_single __kmpc_master";
  it.can_replace = has_all_openmp_calls;
  it.risk = "each thread of a parallel region is told that it is alone, so results are wrong";
  it.rebuild = "build {} with the compiler of its caller, and bundle no OpenMP runtime with it";
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
