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
    if (each->thread != 0 && has_ended(load(state.process), each->thread)) return each;
  }
  return nullptr;
}

inline thread_record* add_record(process_state& state) {
  const list_guard held{state, state.pool.lock};
  auto* added = pointer_at<thread_record>(cut_from_pool(state.pool, sizeof(thread_record)));
  if (added == nullptr) return nullptr;
  added->process = &state;
  added->next = state.threads;
  // Each arena has slabs that it has hardly used, which count for `ulimit -v`.
  if (load(state.zones.address_limit) == unlimited) added->arena = state.thread_count % 64 & 63;
  store(state.thread_count, state.thread_count + 1);
  store(state.threads, added);
  // Only the record points to a block in quarantine, which is no leak.
  if (has_leak_sanitizer()) add_leak_root(added, sizeof *added);
  return added;
}

/// The list's lock must be held.
inline void begin_thread(thread_record& mine, long thread) {
  // Ordinals count from a thread's start, whichever record it happens to get.
  if (mine.made != 0) std::memset(mine.ordinals, 0, sizeof mine.ordinals);
  mine.thread = thread;
  store(mine.handle, ::pthread_self());
  mine.stack = {};
  store(mine.is_in_allocator, false);  // a `fork` may have cut its call short
  store(mine.has_ended, false);
  set_fast_limit(mine);
}

/// A record belongs to a `pthread_t`. So a child of `vfork` or `clone`, which has that of its
/// parent, uses its parent's; and the thread that glibc gives an ended one's stack gets its record
/// too.
[[gnu::noinline, gnu::cold]] inline thread_record* claim_record(process_state& state,
                                                                thread_slot& slot) {
  const errno_keeper keeper;
  recover_from_fork(state);
  const long thread = process_id() == load(state.process) ? thread_id() : 0;
  thread_record* mine = nullptr;
  {
    const lock_guard list{state, state.lock};
    mine = find_own_record(state);  // another object may have met this thread already
    const bool is_met =
        mine != nullptr && !load(mine->has_ended) && (mine->thread == thread || thread == 0);
    if (mine == nullptr && thread != 0) mine = abandoned_record(state);
    if (mine == nullptr) mine = add_record(state);
    if (mine == nullptr) return nullptr;
    if (!is_met) begin_thread(*mine, thread);
  }
  const bool is_plain =
      state.level == depth::on && !state.under_memcheck && !state.keeps_blocks_apart;
  slot = {is_plain ? mine : nullptr, mine};
  // This may allocate, so the slot is filled first.
  if (state.has_thread_key && thread != load(state.process))
    ::pthread_setspecific(state.thread_key, mine);
  return mine;
}

/// Not `initial-exec`: an old loader has room for only a few plugins with static TLS.
inline thread_slot& own_slot() {
  static thread_local thread_slot slot;
  return slot;
}

/// Null if memory is exhausted.
inline thread_record* record_of(process_state& state, thread_slot& slot) {
  return slot.record != nullptr ? slot.record : claim_record(state, slot);
}

HOOKCHECK_DETAIL_GUARD_END
