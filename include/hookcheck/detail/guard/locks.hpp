// Taking the locks of the guard, also around a `fork`.
//
// No lock is held across `fork`, since other handlers may allocate, or wait for a thread that does.
// Every step under a thread's lock leaves the state usable, so the child simply opens them all.
// Threads keep away from the lists of spans while another forks, but only for a while.
#pragma once

#include <pthread.h>

#include "fork.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline constexpr unsigned for_ever = ~0U;
inline constexpr unsigned attempts_per_second = 10000;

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
inline void take_lock(process_state& state, spin_lock& lock) {
  if (!lock.try_lock_as_me() && !lock.is_held_by_me()) wait_for(state, lock, for_ever);
}

class lock_guard : pinned {
 public:
  lock_guard(process_state& state, spin_lock& lock) : lock_(lock) { take_lock(state, lock); }
  ~lock_guard() { lock_.unlock(); }

 private:
  spin_lock& lock_;
};

[[gnu::noinline, gnu::cold]] inline void let_fork_pass(process_state& state, spin_lock& lock) {
  lock.unlock();
  recover_from_fork(state);
  const bool is_ours = is_this_thread_forking(state);
  for (unsigned attempt = 0; !is_ours && attempt < 300 && load(state.forking) != 0; ++attempt)
    wait_a_little(attempt);
  take_lock(state, lock);
}

/// For the lock of an arena or of the pool, under which a step takes several writes.
class list_guard : lock_guard {
 public:
  list_guard(process_state& state, spin_lock& lock) : lock_guard(state, lock) {
    if (__builtin_expect(__atomic_load_n(&state.forking, __ATOMIC_SEQ_CST) != 0, 0))
      let_fork_pass(state, lock);
  }
};

/// `mine` may be null.
[[gnu::noinline, gnu::cold]] inline void begin_fork(process_state& state, thread_record* mine) {
  if (mine != nullptr) store(mine->is_forking, true);
  __atomic_add_fetch(&state.forking, 1, __ATOMIC_SEQ_CST);
  // The child would find the loader's list of objects locked for ever.
  for (unsigned attempt = 0;
       attempt < attempts_per_second && __atomic_load_n(&state.unwinding, __ATOMIC_SEQ_CST) != 0;
       ++attempt)
    wait_a_little(attempt);
  for_each_list_lock(state, [&](spin_lock& lock) {
    if (!lock.is_held_by_me() && (lock.try_lock() || wait_for(state, lock, attempts_per_second)))
      lock.unlock();
  });
}

inline void end_fork_in_parent(process_state& state, thread_record* mine) {
  if (mine != nullptr) store(mine->is_forking, false);
  __atomic_sub_fetch(&state.forking, 1, __ATOMIC_SEQ_CST);
}

/// While it `holds`, no span comes or goes, and no block but those of the fast path leaves
/// quarantine, grows or becomes unreadable, so that any block can be read. A lock that this thread
/// has already counts as taken: a signal handler has interrupted its holder.
class stop_the_world : pinned {
 public:
  [[gnu::noinline]] explicit stop_the_world(process_state& state, unsigned attempts = for_ever)
      : state_(state), had_list_(state.lock.is_held_by_me()) {
    has_list_ = had_list_ || take(state.lock, attempts);
    if (!has_list_) return;
    for (missed_ = state.threads; missed_ != nullptr; missed_ = missed_->next) {
      if (missed_->lock.is_held_by_me()) continue;
      if (!take(missed_->lock, attempts)) return;
      missed_->stopped_by = this;
    }
    had_pool_ = state.pool.lock.is_held_by_me();
    has_pool_ = had_pool_ || take(state.pool.lock, attempts);
  }
  [[gnu::noinline]] ~stop_the_world() {
    if (has_pool_ && !had_pool_) state_.pool.lock.unlock();
    if (!has_list_) return;
    for (thread_record* each = state_.threads; each != missed_; each = each->next) {
      if (each->stopped_by != this) continue;
      each->stopped_by = nullptr;
      each->lock.unlock();
    }
    if (!had_list_) state_.lock.unlock();
  }

  bool holds() const { return has_pool_; }

 private:
  bool take(spin_lock& lock, unsigned attempts) {
    return lock.try_lock_as_me() || wait_for(state_, lock, attempts);
  }

  process_state& state_;
  bool had_list_;
  bool has_list_ = false;
  bool had_pool_ = false;
  bool has_pool_ = false;
  thread_record* missed_ = nullptr;
};

HOOKCHECK_DETAIL_GUARD_END
