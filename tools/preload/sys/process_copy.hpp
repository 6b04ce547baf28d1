// Doing something in a copy of the process, which may crash or hang. No fork handler runs, no
// SIGCHLD comes, and the host's `wait` finds no child.
#pragma once

#include <sys/resource.h>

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

/// For a copy: what it shares with its host, but for the mapping at `kept`, can be written no more,
/// and nor can a file. False if that is not sure.
inline bool shield_host(const void* kept) {
  const rlimit none{0, 0};
  arena memory;
  text rest = read_file(memory, "/proc/self/maps");
  if (rest.empty() || ::setrlimit(RLIMIT_FSIZE, &none) != 0) return false;
  while (!rest.empty()) {
    text line = take_until(rest, "\n");  // "begin-end rwxs ..."
    text range_words[] = {take_until(line, "-"), take_until(line, " ")};
    const auto begin = static_cast<address>(take_number(range_words[0], 16));
    const auto end = static_cast<address>(take_number(range_words[1], 16));
    if (line.size() > 3 && line[1] == 'w' && line[3] == 's' && begin != address_of(kept) &&
        ::syscall(SYS_mprotect, begin, end - begin, long{PROT_READ}) != 0)
      return false;
  }
  return true;
}

/// The mode of seccomp and the number of its filters, as far as the kernel tells them.
inline text seccomp_state(arena& memory, const char* status_file) {
  text state;
  for (text rest = read_file(memory, status_file); !rest.empty();) {
    const text line = take_until(rest, "\n");
    if (starts_with(line, "Seccomp")) state = format(memory, "{}{}", {state, line});
  }
  return state;
}

/// A container's filter allows a copy. One that the program has added may kill for it.
inline bool has_own_seccomp_filter(arena& memory) {
  const text own = seccomp_state(memory, "/proc/thread-self/status");
  const text path = format(memory, "/proc/{}/status", {static_cast<long>(::getppid())});
  return !own.empty() && !starts_with(own, "Seccomp:\t0") &&
         !same(own, seccomp_state(memory, path.data()));
}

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
