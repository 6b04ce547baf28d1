// A process that does one last piece of work for a thread that is killed before it can: by a
// signal, or by another thread's `exec` or exit.
#pragma once

#include "child.hpp"
#include "slow_reader.hpp"

#if defined(__SANITIZE_THREAD__)
#define HOOKCHECK_DETAIL_UNDER_RACE_DETECTOR
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define HOOKCHECK_DETAIL_UNDER_RACE_DETECTOR
#endif
#endif

HOOKCHECK_DETAIL_COLD_BEGIN

/// It shares this memory, which so outlives the process, and has a copy of the descriptors. It ends
/// with no signal, so the host's `wait` does not find it. An emulator cannot start one.
class standby_process : pinned {
 public:
  standby_process() = default;
  ~standby_process() {
    const errno_keeper keeper;
    if (process_ > 0 && ::syscall(SYS_kill, process_, long{SIGKILL}) == 0) {
      while (::syscall(SYS_wait4, process_, nullptr, long{__WALL}, nullptr) < 0 && errno == EINTR) {
      }
    }
    if (stack_ != nullptr) unmap_pages(stack_ - page_size(), page_size() + stack_size);
  }

  /// `work` must last as long as this object.
  template <class Work>
  void start(Work& work) {
    work_ = [](void* it) { (*static_cast<Work*>(it))(); };
    argument_ = &work;
    // The detector keeps its state with the thread, and the new process would share that.
#ifndef HOOKCHECK_DETAIL_UNDER_RACE_DETECTOR
    start_process();
#endif
  }

 private:
  static constexpr std::size_t stack_size = std::size_t{64} << 10;
  static constexpr int alarm_signal = _NSIG - 1;

  [[gnu::noinline]] void start_process() {
    const errno_keeper keeper;
    stack_ = map_stack(stack_size);
    if (stack_ == nullptr) return;
    sigset_t all;
    sigfillset(&all);
    const sigset_t before = change_mask(SIG_SETMASK, all);
    {
      const cached_ids_keeper ids;
      process_ = start_clone(stand_by, stack_ + stack_size, CLONE_VM | CLONE_UNTRACED, this);
      for (int turn = 0; process_ > 0 && !load(is_ready_) && turn < 10000; ++turn) sleep_for(50000);
    }
    change_mask(SIG_SETMASK, before);
  }

  /// It has the thread's `errno` too, so while that lives it makes only calls that do not fail.
  static int stand_by(void* shared) {
    auto& self = *static_cast<standby_process*>(shared);
    const sigset_t alarm = only_signal(alarm_signal);
    const timespec longest{reader_seconds, 0};
    ::syscall(SYS_setpgid, 0L, 0L);  // a launcher kills the whole process group of a rank
    ::syscall(SYS_prctl, long{PR_SET_PDEATHSIG}, long{alarm_signal}, 0L, 0L, 0L);
    store(self.is_ready_, true);
    if (::syscall(SYS_rt_sigtimedwait, &alarm, nullptr, &longest, long{_NSIG / 8}) != alarm_signal)
      return 0;
    const thread_timer last_resort{SIGKILL};
    last_resort.set(2 * reader_seconds);
    self.work_(self.argument_);
    return 0;
  }

  void (*work_)(void*) = nullptr;
  void* argument_ = nullptr;
  char* stack_ = nullptr;
  long process_ = 0;
  bool is_ready_ = false;
};

HOOKCHECK_DETAIL_COLD_END
