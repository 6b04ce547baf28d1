// Taking what the trials have left in glibc's lists of free chunks out of the program's way.
#pragma once

#include <hookcheck/detail/model/ways.hpp>

HOOKCHECK_DETAIL_COLD_BEGIN

/// A program starts with those lists empty, so its blocks lie side by side and its first frees meet
/// glibc's checks. Trials through a wrapper fill them. A small chunk cannot be given back past the
/// per-thread cache, so all are allocated again and kept, by libc's own `malloc`, which no tracer
/// counts.
inline void use_up_free_chunks(const snapshot& process) {
  const route* allocation = libc_route(process, malloc_entry);
  const route* release = libc_route(process, free_entry);
  const route* usual = usual_route(process, malloc_entry);
  if (process.alignment_trials == 0 || process.sole_heap != nullptr || allocation == nullptr ||
      release == nullptr || allocation->hops.size() != 1 || release->hops.size() != 1 ||
      process.underlying_allocator != nullptr || usual == nullptr || usual->source == nullptr ||
      heap_of(usual->source)->owner != process.libc)
    return;
  auto* allocate = pointer_at<address(std::size_t)>(first_hop(*allocation).target);
  // No free chunk is so large, and glibc does not yet map such a block by itself.
  const address top = allocate(std::size_t{120} << 10);
  if (top == 0) return;
  pointer_at<void(address)>(first_hop(*release).target)(top);
  constexpr std::size_t step = 2 * sizeof(address);
  constexpr std::size_t cached_sizes = 64;
  int budget = 8192;
  for (std::size_t steps = cached_sizes; steps > 0; --steps) {
    while (budget-- > 0 && allocate(steps * step + sizeof(address)) - 1 < top - 1) {
    }
  }
}

HOOKCHECK_DETAIL_COLD_END
