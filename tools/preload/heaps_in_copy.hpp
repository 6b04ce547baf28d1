// The heap trials that are not safe in the process itself. An allocator that has just been opened
// may not be ready for a call, and a block that is given to the wrong `free` does harm.
#pragma once

#include <hookcheck/detail/job/packing.hpp>
#include <hookcheck/detail/model/incident.hpp>

#include "sys/process_copy.hpp"
#include "without_guard.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Whether `taker` may or may not pass the blocks of `giver` on.
inline bool is_crossing_in_doubt(const provider& taker, const provider& giver) {
  return taker.owner != nullptr && taker.owner->reaches_next_free && taker.serves == family::c &&
         giver.serves == family::c && are_apart(&taker, &giver);
}

/// Whether a copy can tell more of the heaps than this inspection has.
inline bool needs_trials_in_copy(const snapshot& process) {
  if (process.libc == nullptr || process.sole_heap != nullptr || any_route_dangles(process))
    return false;
  bool is_open = may_guard_hide_split(process);
  if (process.is_ending)
    for_each_undecided_pair(process, [&](const provider&, const provider&) { is_open = true; });
  for (const provider& taker : process.providers) {
    for (const provider& giver : process.providers)
      is_open = is_open || is_crossing_in_doubt(taker, giver);
  }
  return is_open;
}

/// Whether a further copy dies when `taker` frees blocks of `giver`, and not before.
inline bool dies_of_foreign_block(const heap_access& taker, const heap_access& giver) {
  const shared_with_copy<bool> has_crossed;
  if (has_crossed.get() == nullptr || taker.allocate.function == 0 || taker.release.function == 0 ||
      giver.allocate.function == 0)
    return false;
  const int signal = call_in_copy([&] {
    constexpr std::size_t size = 576;
    constexpr std::size_t alignment = 64;
    release_by(taker.release, allocate_by(taker.allocate, size, alignment), size, alignment);
    // Each is cleared, so that no old header of the taker's lies before the next.
    void* blocks[8];
    for (void*& block : blocks) {
      block = allocate_by(giver.allocate, size, alignment);
      if (block == nullptr) return;
      std::memset(block, 0, size);
    }
    store(*has_crossed.get(), true);
    for (void* block : blocks) release_by(taker.release, block, size, alignment);
  });
  return is_fatal_signal(signal) && load(*has_crossed.get());
}

inline void try_crossings(snapshot& process, arena& memory) {
  for (provider& taker : process.providers) {
    for (const provider& giver : process.providers) {
      if (is_crossing_in_doubt(taker, giver) &&
          dies_of_foreign_block(access_to(process, taker), access_to(process, giver)))
        taker.dies_of.push(memory, &giver);
    }
  }
}

inline snapshot read_copy(arena& memory) {
  snapshot process{};
  process.is_ending = true;
  const loader_pause loader;
  if (loader.holds()) take_snapshot(process, memory, loader);
  return process;
}

/// The work of the copy. It returns the packed alarms.
inline text find_splits_as_copy(arena& memory) {
  snapshot process = read_copy(memory);
  if (process.libc == nullptr) return {};
  const object* guard = preloaded_guard(process);
  if (guard != nullptr) {
    take_guard_out(process, *guard);
    process = read_copy(memory);
  }
  if (process.libc == nullptr) return {};
  assign_providers(process, memory);
  probe_heaps(process, memory);
  try_crossings(process, memory);
  findings found{memory, "split-heap", {}, {}};
  find_split_heaps(process, found);
  list<finding> alarms;
  for (finding each : found.items) {
    list<text> evidence;
    for (const text line : each.evidence) evidence.push(memory, line);
    if (guard != nullptr)
      evidence.push(memory, "that is so without the guard, which serves both and hides the harm");
    each.evidence = evidence;
    if (each.level != severity::note) alarms.push(memory, each);
  }
  result report{};
  report.findings = alarms;
  packer out{writer{memory}};
  walk_fields(out, report);
  return memory.exhausted() ? text{} : out.out.result();
}

/// The packed alarms about split heaps that a copy of the process finds. Empty if that dies.
inline text find_splits_in_copy(arena& memory) {
  struct parcel {
    std::size_t size;
    char bytes[64 << 10];
  };
  const shared_with_copy<parcel> shared;
  parcel* const told = shared.get();
  if (told == nullptr || has_own_seccomp_filter(memory)) return {};
  call_in_copy([=] {
    if (!shield_host(told)) return;
    arena own;
    const text packed = find_splits_as_copy(own);
    if (packed.empty() || packed.size() > sizeof told->bytes) return;
    std::memcpy(told->bytes, packed.data(), packed.size());
    store(told->size, packed.size());
  });
  return copy(memory, {told->bytes, load(told->size)});
}

HOOKCHECK_DETAIL_COLD_END
