// Giving each thread a record. A thread goes on freeing after its last destructor, so it keeps its
// record: a later thread takes that over once the kernel has forgotten the first.
#pragma once

#include "quarantine/empty.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Asks after a few threads only, in turn, so that starting many does not take quadratic time.
inline thread_record* abandoned_record(process_state& state) {
  for (int probes = 0; probes < 8 && state.threads != nullptr; ++probes) {
    thread_record* each = state.next_to_probe != nullptr ? state.next_to_probe : state.threads;
    state.next_to_probe = each->next;
    if (!has_ended(load(state.process), each->thread)) continue;
    store(each->is_in_allocator, false);  // a `fork` may have cut its call short
    return each;
  }
  return nullptr;
}

inline thread_record* add_record(process_state& state) {
  auto* added = static_cast<thread_record*>(map_pages(sizeof(thread_record)));
  if (added == nullptr) return nullptr;
  added->process = &state;
  added->next = state.threads;
  store(state.threads, added);
  return added;
}

/// The list's lock must be held.
inline void begin_thread(thread_record& mine, long thread) {
  process_state& state = *mine.process;
  const lock_guard cache{state, mine.lock};
  // Ordinals count from a thread's start, whichever record it happens to get.
  if (mine.thread != thread && mine.thread != 0)
    std::memset(mine.ordinals, 0, sizeof mine.ordinals);
  mine.thread = thread;
  mine.handle = ::pthread_self();
  mine.stack_top = top_of_stack();
  mine.watched_site = watched_site_bits(state.watch);
  store(mine.has_ended, false);
  set_fast_limit(mine);
}

[[gnu::noinline, gnu::cold]] inline thread_record* claim_record(process_state& state,
                                                                thread_slot& slot) {
  const errno_keeper keeper;
  const long thread = thread_id();
  thread_record* mine = nullptr;
  bool is_new = false;
  {
    const lock_guard list{state, state.lock};
    mine = state.threads;  // another object may have met this thread already
    while (mine != nullptr && mine->thread != thread) mine = mine->next;
    if (mine == nullptr) mine = abandoned_record(state);
    is_new = mine == nullptr;
    if (is_new) mine = add_record(state);
    if (mine == nullptr) return nullptr;
    begin_thread(*mine, thread);
  }
  // Only the record points to a block in quarantine, which is no leak.
  if (is_new && has_leak_sanitizer()) add_leak_root(mine, sizeof *mine);
  // The child of `vfork` shares the slot with its parent, and must leave nothing in it.
  if (process_id() != load(state.process)) return mine;
  const bool is_plain = state.level == depth::on && !state.under_memcheck && !tells_asan;
  slot = {is_plain ? mine : nullptr, mine};
  // This may allocate, so the slot is filled first.
  if (state.has_thread_key && !is_main_thread()) ::pthread_setspecific(state.thread_key, mine);
  return mine;
}

/// Null if memory is exhausted.
inline thread_record* record_of(process_state& state, thread_slot& slot) {
  return slot.record != nullptr ? slot.record : claim_record(state, slot);
}

HOOKCHECK_DETAIL_GUARD_END
