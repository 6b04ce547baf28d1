// One inspection, from the process to its result.
#pragma once

#include <new>

#include "../probe/probe.hpp"
#include "../probe/snapshot.hpp"
#include "../rules/judge.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline constexpr const char* no_memory_text =
    "hookcheck: unchecked: everything: there was no memory for the inspection\n"
    "hookcheck: 0 errors, 0 warnings, 1 unchecked\n";

inline constexpr const char* no_memory_json =
    R"({"schema":1,"ok":true,"layers":[],"routes":[],"findings":[],"unchecked":[{"what":"everything",)"
    R"("why":"there was no memory for the inspection"}],"kind":"report"})";

/// It lives in its own arena, and does not change once made.
struct inspection {
  arena memory;
  snapshot process;
  result outcome;
  int references;
};

/// Null if there is no memory for it, or if `exit` was called inside the loader. Give it to
/// `release` in the end.
[[gnu::noinline]] inline inspection* run_inspection(const inspection* earlier,
                                                    bool is_ending = false) {
  const errno_keeper keep_errno;
  arena memory;
  void* place = memory.allocate(sizeof(inspection));
  if (place == nullptr) return nullptr;
  snapshot process{};
  process.is_ending = is_ending;
  {
    loader_pause loader;
    // A signal may have come between the unmapping of an object and its leaving the list.
    if (is_ending && loader.is_nested()) return nullptr;
    take_snapshot(process, memory, loader, earlier == nullptr ? nullptr : &earlier->process.faults);
    probe(process, memory, loader, earlier == nullptr ? nullptr : &earlier->process);
  }
  if (memory.exhausted()) return nullptr;
  const result outcome = judge(process, memory);
  if (memory.exhausted()) return nullptr;
  return ::new (place) inspection{static_cast<arena&&>(memory), process, outcome, 1};
}

inline inspection* retain(inspection* shared) {
  if (shared != nullptr) __atomic_add_fetch(&shared->references, 1, __ATOMIC_RELAXED);
  return shared;
}

[[gnu::noinline]] inline void release(inspection* shared) {
  if (shared == nullptr || __atomic_sub_fetch(&shared->references, 1, __ATOMIC_ACQ_REL) != 0)
    return;
  const arena last{static_cast<arena&&>(shared->memory)};
}

HOOKCHECK_DETAIL_PLAIN_END
