// A time limit on work that may hang anywhere, also inside a lock or with signals blocked.
#pragma once

#include <semaphore.h>

#include "output.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Unless it is destroyed in time, it prints `last_words` and ends the process with `status`. It is
/// a thread that takes no signal and never allocates.
class watchdog : pinned {
 public:
  watchdog(long seconds, text last_words, int status) : last_words_(last_words), status_(status) {
    ::syscall(SYS_clock_gettime, long{CLOCK_REALTIME}, &limit_);
    limit_.tv_sec += seconds;
    sigset_t all;
    sigfillset(&all);
    const sigset_t before = change_mask(SIG_BLOCK, all);
    runs_ = ::sem_init(&done_, 0, 0) == 0 && ::pthread_create(&thread_, nullptr, wait, this) == 0;
    change_mask(SIG_SETMASK, before);
  }

  ~watchdog() {
    if (runs_ && ::sem_post(&done_) == 0) ::pthread_join(thread_, nullptr);
  }

  /// False if the process may have no further thread. There is then no limit.
  bool runs() const { return runs_; }

 private:
  static void* wait(void* argument) {
    auto& self = *static_cast<watchdog*>(argument);
    while (::sem_timedwait(&self.done_, &self.limit_) != 0) {
      if (errno == EINTR) continue;
      write_all(STDERR_FILENO, self.last_words_);
      ::_exit(self.status_);
    }
    return nullptr;
  }

  text last_words_;
  int status_;
  timespec limit_{};
  sem_t done_{};
  pthread_t thread_{};
  bool runs_ = false;
};

HOOKCHECK_DETAIL_COLD_END
