// The stack of the thread that has crashed, and how to give it more.
#pragma once

#include "../verdict/verdict.hpp"
#include "scene.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// One large array can take the stack `pointer` past the guard page, into memory that can be
/// written. The thread's first frames then lie in its stack, and its last does not.
inline void measure_thread_stack(crash_scene& scene, const stack_root& root, address pointer,
                                 arena& memory) {
  const address top = top_of_stack();
  memory_map map{memory};
  const mapping* own = map.at(top);
  if (own == nullptr) return;
  scene.thread_stack = (top | (page_size() - 1)) + 1 - own->begin;
  if (root.is_reached && root.stack > own->begin && root.stack < top && pointer != 0 &&
      pointer < own->begin)
    scene.crash.is_stack_overflow = true;
}

inline bool is_openmp_worker(const stack_root& root) {
  for (const address instruction : root.instructions) {
    const code_place place = place_of_code(instruction);
    if (matches("libgomp* libomp* libiomp* libnvomp* libcraymp*", file_name(place.object)) ||
        matches("gomp_thread_start __kmp_launch_* _Z*__kmp_launch_*", place.symbol))
      return true;
  }
  return false;
}

/// `ulimit -s unlimited` leaves a new thread 2 MiB, which is less than it usually has.
inline void advise_on_thread_stack(const crash_scene& scene, const stack_root& root, verdict& made,
                                   arena& memory) {
  const bool is_worker = root.is_reached && is_openmp_worker(root);
  std::uint64_t gibibytes = 1;
  while (gibibytes << 30 < 4 * scene.thread_stack) gibibytes *= 2;
  made.summary =
      format(memory, "the stack overflowed on {}; that is neither the hooks nor the heap",
             {is_worker ? "an OpenMP thread" : "a thread"});
  list<text> next;
  if (is_worker || !root.is_reached)
    next.push(memory, format(memory, "export OMP_STACKSIZE={}G  # unless a recursion has no end",
                             {gibibytes}));
  if (!is_worker)
    next.push(
        memory,
        format(memory, "ulimit -s {}  # unless the thread's size is set, or a recursion has no end",
               {gibibytes << 20}));
  for (const text line : made.next) {
    if (!contains(line, "ulimit -s")) next.push(memory, line);
  }
  made.next = next;
}

HOOKCHECK_DETAIL_COLD_END
