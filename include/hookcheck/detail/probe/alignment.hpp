// Whether each allocation path returns the alignment that it owes.
#pragma once

#include "providers.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// A release that is certain to take the blocks of `way`; its `function` is 0 if there is none.
inline callee release_for(const snapshot& process, const route& way) {
  const family served = family_of(way.entry);
  for (const bool same_provider : {true, false}) {
    for (const route& other : process.routes) {
      if (family_of(other.entry) == served && has(other.entry, frees) && is_callable(other) &&
          (same_provider ? other.source == way.source
                         : heap_of(other.source) == heap_of(way.source))) {
        return {other.entry, first_hop(other).target};
      }
    }
  }
  return way.forwards_to != nullptr ? callee{} : function_of(process, *way.source, served, frees);
}

class alignment_trial {
 public:
  alignment_trial(const route& way, callee release)
      : allocate_{way.entry, first_hop(way).target}, release_(release) {
    outcome_.way = &way;
  }

  /// Requests stay far below 128 KiB: freeing a larger block would raise glibc's mmap threshold.
  misalignment run() {
    const entry_id entry = allocate_.entry;
    if (has(entry, page_aligned)) {
      for (const std::size_t size : {2000U, 5000U}) attempt(page_size(), size);
    } else if (!has(entry, aligned)) {
      // A block owes no more alignment than an object that fits in it can have.
      for (const std::size_t size : {8U, 16U, 24U, 40U, 64U, 104U, 1000U}) {
        attempt(size < alignof(std::max_align_t) ? size : alignof(std::max_align_t), size);
      }
    } else {
      // glibc passes a request for 16 or less on to `malloc`, and so perhaps to another heap's
      // hook.
      for (std::size_t alignment = 32; alignment <= 4096; alignment *= 2) {
        attempt(alignment, alignment);
        if (alignment <= 1024) attempt(alignment, (alignment <= 64 ? 3 : 4) * alignment);
        // C11 wants a multiple of the alignment, and a checker may insist.
        if (entry != aligned_alloc_entry && family_of(entry) == family::c)
          attempt(alignment, alignment <= 128 ? 24 : 1100);
      }
    }
    return outcome_;
  }

 private:
  /// Several blocks are held at once, since a single one may be aligned by luck.
  [[gnu::noinline]] void attempt(std::size_t alignment, std::size_t size) {
    void* held[3];
    for (void*& block : held) {
      block = allocate_by(allocate_, size, alignment);
      if (block == nullptr) continue;
      ++outcome_.tried;
      if (address_of(block) % alignment == 0 || outcome_.failed++ != 0) continue;
      outcome_.alignment = alignment;
      outcome_.size = size;
      outcome_.block = address_of(block);
    }
    for (void* block : held) {
      if (block != nullptr) release_by(release_, block, size, alignment);
    }
  }

  callee allocate_;
  callee release_;
  misalignment outcome_{};
};

/// `hookcheck run` sets it. The trial's blocks would stay in glibc's lists of free chunks, and a
/// program whose overrun glibc notices alone might then survive it.
inline bool spares_plain_glibc = false;

/// Whether nothing but glibc, and the C++ runtime before it, has a part in a call by `way`.
inline bool is_plain_glibc(const snapshot& process, const route& way) {
  const object* owner = last_hop(way).owner;
  if (way.hops.size() != 1 || first_hop(way).how != mechanism::symbol) return false;
  return way.forwards_to == nullptr
             ? owner == process.libc
             : owner->is_cxx_runtime && is_plain_glibc(process, *way.forwards_to);
}

/// Whether `way` is worth a trial. One that nothing imports is tried only in a heap that is awake.
inline bool needs_alignment_trial(const snapshot& process, const route& way) {
  if (way.source == nullptr || !has(way.entry, allocates) || takes_blocks(way.entry)) return false;
  if (way.forwards_to != nullptr && !has(way.entry, aligned)) return false;
  if (spares_plain_glibc && is_plain_glibc(process, way)) return false;
  if (!way.callers.empty()) return true;
  return way.forwards_to == nullptr && !has(way.entry, libc_alias) &&
         has_callers(process, way.source);
}

inline void probe_alignment(snapshot& process, arena& memory) {
  list<text> missed;
  for (const route& way : process.routes) {
    if (!needs_alignment_trial(process, way)) continue;
    const bool sleeps = way.source->owner == process.libc && glibc_heap_is_unborn(process);
    const callee release = is_callable(way) && !sleeps ? release_for(process, way) : callee{};
    const misalignment outcome =
        release.function == 0 ? misalignment{} : alignment_trial{way, release}.run();
    process.alignment_trials += outcome.tried;
    if (outcome.failed != 0) process.misalignments.push(memory, outcome);
    if (outcome.tried == 0) missed.insert(memory, label_of(way.entry));
  }
  if (missed.empty()) return;
  leave_unchecked(process, memory,
                  format(memory, "the alignment of {}", {enumerate(memory, missed, 6)}),
                  "no test block could be had and given back safely");
}

HOOKCHECK_DETAIL_PLAIN_END
