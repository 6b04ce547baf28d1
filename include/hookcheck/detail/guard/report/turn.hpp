// Making a report without being disturbed.
#pragma once

#include <new>

#include "../../stack/resolve.hpp"
#include "../locks.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// While it lives, nothing but a fault ends this thread, and no other thread reports or ends the
/// process. One that has waited for longer than a report may take goes on.
class report_turn : pinned {
 public:
  [[gnu::noinline]] explicit report_turn(process_state& state)
      : lock_(state.report_lock), mask_(change_mask(SIG_BLOCK, delayed_signals())) {
    has_taken_ =
        !lock_.is_held_by_me() &&
        wait_for(state, lock_, (reader_seconds + symboliser_seconds) * attempts_per_second);
  }
  [[gnu::noinline]] ~report_turn() {
    if (has_taken_) lock_.unlock();
    change_mask(SIG_SETMASK, mask_);
  }

  resolver& names() {
    alignas(resolver) static unsigned char storage[sizeof(resolver)];
    static resolver* kept = nullptr;
    if (!lock_.is_held_by_me()) return own_;
    if (kept == nullptr || kept->exhausted()) kept = new (storage) resolver{true};
    return *kept;
  }

 private:
  /// A handler could call `_exit`. A signal that simply ends the process may still do so.
  static sigset_t delayed_signals() {
    sigset_t all;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGABRT})
      sigdelset(&all, fault);
    for (const int ending : {SIGINT, SIGQUIT, SIGTERM}) {
      if (signal_handler(ending) == 0) sigdelset(&all, ending);
    }
    return all;
  }

  cancellation_pause uncancelled_;
  spin_lock& lock_;
  sigset_t mask_;
  bool has_taken_ = false;
  resolver own_{true};
};

HOOKCHECK_DETAIL_COLD_GUARD_END
