// Sorting providers into heaps.
#pragma once

#include "providers.hpp"
#include "same_heap.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline heap_access access_to(const snapshot& process, const provider& source) {
  return {function_of(process, source, source.serves, allocates),
          function_of(process, source, source.serves, frees),
          source.owner == process.libc || is(source.owner, glibc_debug_layer)};
}

/// Whether blocks could pass between `unknown` and `other`, or the one may simply wrap the other.
inline bool must_compare(const snapshot& process, const provider& unknown, const provider& other) {
  if (unknown.serves == family::c && &other == process.providers.begin()) return true;
  for (const route& mine : process.routes) {
    if (mine.source != &unknown) continue;
    for (const route& theirs : process.routes) {
      if (theirs.source == &other && family_of(theirs.entry) == family_of(mine.entry) &&
          (theirs.usual || mine.usual)) {
        return true;
      }
    }
  }
  return false;
}

inline heap_verdict compare_heaps(const snapshot& process, const provider& unknown,
                                  const provider& other, arena& memory) {
  heap_access mine = access_to(process, unknown);
  heap_access theirs = access_to(process, other);
  if (mine.allocate.function == 0) return {heap_verdict::inconclusive, nullptr};
  if (other.owner == process.libc && !glibc_heap_is_in_use(process) && mine.release.function != 0) {
    // Calling a glibc that nothing has used would wake it. If it sleeps on, that is the answer.
    release_by(mine.release, allocate_by(mine.allocate, 64, 64), 64, 64);
    if (!glibc_heap_is_in_use(process) &&
        (glibc_heap_is_unborn(process) || !has_callers(process, &other))) {
      return {heap_verdict::separate, "glibc's heap stayed unused while the other served a block"};
    }
  }
  if (theirs.is_glibc && glibc_heap_is_unborn(process))
    return {heap_verdict::inconclusive, nullptr};
  if (!theirs.is_glibc && theirs.release.function == 0 && theirs.allocate.function != 0) {
    return same_heap_trial{theirs, mine, memory}.run();
  }
  return same_heap_trial{mine, theirs, memory}.run();
}

/// An object that we do not know is a heap of its own only if a trial shows it. Each is tried
/// against the named allocators first, then against the other unknown ones.
inline void probe_heaps(snapshot& process, arena& memory) {
  for (const bool against_known : {true, false}) {
    for (provider& unknown : process.providers) {
      if (unknown.known || !has_callers(process, &unknown)) continue;
      for (const provider& other : process.providers) {
        if (unknown.same_as != nullptr) break;
        const provider* heap = heap_of(&other);
        if (other.known != against_known || heap == &unknown || are_apart(&unknown, heap) ||
            !must_compare(process, unknown, other) ||
            (!other.known && !has_callers(process, &other))) {
          continue;
        }
        const heap_verdict verdict = compare_heaps(process, unknown, other, memory);
        if (verdict.answer == heap_verdict::shared) unknown.same_as = heap;
        if (verdict.answer != heap_verdict::separate) continue;
        unknown.apart_from.push(memory, heap);
        unknown.proof = verdict.proof;
      }
    }
  }
}

/// Calls `visit(one, other)` for the heaps that blocks can pass between, and that are not known to
/// be one or two.
template <class Visit>
void for_each_undecided_pair(const snapshot& process, Visit visit) {
  for (const route& home : process.routes) {
    if (!home.usual || home.source == nullptr || !has(home.entry, plainest)) {
      continue;
    }
    const provider* mine = heap_of(home.source);
    if (mine == nullptr) continue;
    for (const route& way : process.routes) {
      const provider* theirs = heap_of(way.source);
      if (family_of(way.entry) != family_of(home.entry) || way.callers.empty() ||
          has(way.entry, libc_alias) || theirs == nullptr || theirs == mine ||
          are_apart(mine, theirs)) {
        continue;
      }
      visit(mine < theirs ? *theirs : *mine, mine < theirs ? *mine : *theirs);
    }
  }
}

inline void admit_undecided_heaps(snapshot& process, arena& memory) {
  for_each_undecided_pair(process, [&](const provider& one, const provider& other) {
    leave_unchecked(process, memory,
                    format(memory, "whether {} and {} share a heap",
                           {title_of(one.owner), title_of(other.owner)}),
                    "no safe trial could tell");
  });
}

HOOKCHECK_DETAIL_PLAIN_END
