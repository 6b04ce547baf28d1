// Doing something in a copy of the process, which may crash or hang. No fork handler runs, no
// SIGCHLD comes, and the host's `wait` finds no child.
#pragma once

#include <hookcheck/detail/sys/child.hpp>

HOOKCHECK_DETAIL_COLD_BEGIN

/// Zeroed memory that a copy writes and its parent reads.
template <class Plain>
class shared_with_copy : pinned {
 public:
  shared_with_copy() : it_(static_cast<Plain*>(map_pages(sizeof(Plain), MAP_SHARED))) {}
  ~shared_with_copy() {
    if (it_ != nullptr) unmap_pages(it_, sizeof(Plain));
  }

  /// Null if the kernel gave none.
  Plain* get() const { return it_; }

 private:
  Plain* it_;
};

template <class Work>
int work_in_copy(void* work) {
  forget_host();
  // An allocator complains to the terminal, and a site may collect core files through a pipe.
  ::syscall(SYS_setsid);
  ::syscall(SYS_prctl, long{PR_SET_DUMPABLE}, 0L, 0L, 0L, 0L);
  const thread_timer limit{SIGKILL};
  limit.set(1);
  sigset_t none;
  sigemptyset(&none);
  change_mask(SIG_SETMASK, none);
  (*static_cast<Work*>(work))();
  ::syscall(SYS_exit_group, 0L);
  return 0;
}

/// Returns the signal that has ended the copy, or 0. The copy goes on below this frame of this
/// thread's own stack, since a garbage collector scans from there to the top.
template <class Work>
[[gnu::noinline]] int call_in_copy(Work work) {
  const errno_keeper keeper;
  sigset_t all;
  sigfillset(&all);
  const sigset_t before = change_mask(SIG_SETMASK, all);
  int status = 0;
  const address stack = (address_of(__builtin_frame_address(0)) - 2048) & ~address{63};
  const long copy = start_clone(work_in_copy<Work>, pointer_at<void>(stack), CLONE_UNTRACED, &work);
  while (copy > 0 && ::syscall(SYS_wait4, copy, &status, long{__WALL}, nullptr) < 0 &&
         errno == EINTR) {
  }
  change_mask(SIG_SETMASK, before);
  return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

HOOKCHECK_DETAIL_COLD_END
