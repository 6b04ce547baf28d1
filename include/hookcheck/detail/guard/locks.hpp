// Taking the locks of the guard, also in the child of a `fork`.
//
// No lock is held across `fork`, since other handlers may allocate. Every step under a lock leaves
// the state usable, so the child simply opens them all.
#pragma once

#include <pthread.h>

#include "state.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Only the thread that called `fork` is left, under a new id.
[[gnu::noinline, gnu::cold]] inline void recover_from_fork(process_state& state) {
  const long process = process_id();
  if (load(state.process) == process) return;
  store(state.process, process);
  state.lock.unlock();
  state.pool.lock.unlock();
  if (state.signals != nullptr) {
    for (const int number : {SIGSEGV, SIGTRAP}) state.signals->chains[number].lock.unlock();
  }
  state.report_lock.unlock();
  state.watch.lock.unlock();
  store(state.unwinding, 0);
  for_each_record(state, [&](thread_record& each) {
    each.lock.unlock();
    each.stopped_by = nullptr;
    if (each.handle == ::pthread_self()) each.thread = thread_id();
    each.is_taking_cached = each.is_unwinding = false;
    // Pages that were marked `MADV_DONTFORK` are gone, and others may come in their place. So the
    // child neither reads nor gives back a freed block that could have had any.
    for (const large_ring* ring : {&each.large, &each.watched}) {
      for (std::size_t at = ring->removed; at != ring->added; ++at) {
        const block& it = ring->entries[at % large_ring::slots].it;
        if (it.size >= page_size()) state.shadow.change(it.user, block_state::freed_reported);
      }
    }
  });
}

inline constexpr unsigned for_ever = ~0U;

[[gnu::noinline, gnu::cold]] inline bool wait_for(process_state& state, spin_lock& lock,
                                                  unsigned attempts) {
  for (unsigned attempt = 0; attempts == for_ever || attempt < attempts; ++attempt) {
    recover_from_fork(state);  // another library's handler may run before ours
    if (lock.try_lock_as_me()) return true;
    wait_a_little(attempt);
  }
  return false;
}

/// A signal handler that calls `exit` may have interrupted the holder, who will never go on. Then
/// this thread has the lock already.
class lock_guard : pinned {
 public:
  lock_guard(process_state& state, spin_lock& lock) : lock_(lock) {
    if (!lock.try_lock_as_me() && !lock.is_held_by_me()) wait_for(state, lock, for_ever);
  }
  ~lock_guard() { lock_.unlock(); }

 private:
  spin_lock& lock_;
};

/// While it `holds`, no block leaves quarantine, grows or becomes unreadable, so that any block in
/// the shadow map can be examined. Threads still allocate, and free until their quarantine is full.
/// A lock that this thread has already counts as taken: a signal handler has interrupted its
/// holder.
class stop_the_world : pinned {
 public:
  [[gnu::noinline]] explicit stop_the_world(process_state& state, unsigned attempts = for_ever)
      : state_(state), had_list_(state.lock.is_held_by_me()) {
    has_list_ = had_list_ || take(state.lock, attempts);
    if (!has_list_) return;
    for (missed_ = state.threads; missed_ != nullptr; missed_ = missed_->next) {
      if (missed_->lock.is_held_by_me()) continue;
      if (!take(missed_->lock, attempts)) break;
      missed_->stopped_by = this;
    }
  }
  [[gnu::noinline]] ~stop_the_world() {
    if (!has_list_) return;
    for (thread_record* each = state_.threads; each != missed_; each = each->next) {
      if (each->stopped_by != this) continue;
      each->stopped_by = nullptr;
      each->lock.unlock();
    }
    if (!had_list_) state_.lock.unlock();
  }

  bool holds() const { return has_list_ && missed_ == nullptr; }

 private:
  bool take(spin_lock& lock, unsigned attempts) {
    return lock.try_lock_as_me() || wait_for(state_, lock, attempts);
  }

  process_state& state_;
  bool had_list_;
  bool has_list_ = false;
  thread_record* missed_ = nullptr;
};

HOOKCHECK_DETAIL_GUARD_END
