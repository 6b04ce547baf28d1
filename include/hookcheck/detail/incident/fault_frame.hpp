// What each frame is, and which of them is the fault.
#pragma once

#include "../layers/known.hpp"
#include "../model/incident.hpp"
#include "../stack/fold.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool fits(const frame_pattern& pattern, const frame& one) {
  return matches(pattern.files, library_of(one)) || matches(pattern.functions, one.function);
}

template <class Test>
bool any_frame(range<frame> frames, Test test) {
  for (const frame& one : frames) {
    if (test(one)) return true;
  }
  return false;
}

/// Whether the file or the function fits that pattern of any layer.
[[gnu::noinline]] inline bool any_layer_has(frame_pattern crash_signs::*sort, text file,
                                            text function) {
  for (const layer* kind : known_layers) {
    const frame_pattern& pattern = kind->signs.*sort;
    if ((!pattern.files.empty() && matches(pattern.files, file)) ||
        (!pattern.functions.empty() && matches(pattern.functions, function)))
      return true;
  }
  return false;
}

/// Whether the signal handlers of that library print something and let the process die.
inline bool is_handler_library(text file) { return any_layer_has(&crash_signs::handler, file, ""); }

inline bool is_handler_function(text name) {
  return has_part("BackTrace printStack StackTrace", name) ||
         any_layer_has(&crash_signs::handler, "", name);
}

/// What programs call their own signal handlers. The name alone does not show where one ends.
inline bool is_named_as_handler(const frame& one) {
  return same(one.function, "handler") ||
         has_part("ignalHandler ignal_handler igHandler ighandler ig_handler", one.function);
}

/// Code that only does what its caller asked, so that a fault in it is the caller's.
inline bool is_runtime(const frame& one) {
  return is_anonymous(one) || is_in_libc(one) ||
         matches(
             "libm.so* libm-2* libstdc++* libc++* libgcc_s* "
             "libhookcheck*",
             library_of(one)) ||
         matches("__mem* __str* hookcheck::*", one.function) ||
         // What some tools take for `memcpy` and its like: the nearest names that libc exports.
         matches("__nss_database_lookup* __nss_passwd_lookup", one.function) ||
         matches("memcpy memmove memset strlen mprotect", plain_name(one.function)) ||
         any_layer_has(&crash_signs::runtime, library_of(one), one.function);
}

inline bool is_trampoline(const frame& one) {
  // The last few are the nearest symbols that some tools take it for.
  return matches(
             "__restore_rt __kernel_rt_sigreturn __kernel_sigtramp* __sigaction killpg _L_unlock_* "
             "__funlockfile _sigtramp",
             plain_name(one.function)) ||
         contains(one.source, "sigaction.c") || contains(one.function, "_sigaction.c") ||
         (one.function.empty() && starts_with(library_of(one), "linux-vdso"));
}

/// "select" for `__GI___libc_select`.
inline text system_call_name(const frame& one) {
  text name = plain_name(one.function);
  while (starts_with(name, "_")) name = after(name, 1);
  return starts_with(name, "libc_") ? after(name, 5) : name;
}

/// The call in which the thread waits, if it does so at `from`; else null. A call that takes a
/// lock or fills a buffer can also fault, and counts only if there `was_signal` none.
inline const frame* find_wait(const list<frame>& frames, const frame* from, bool was_signal) {
  for (; from != frames.end() && (is_runtime(*from) || from->object.empty()); ++from) {
    const text name = system_call_name(*from);
    if (matches("select pselect poll ppoll epoll_wait epoll_pwait nanosleep* clock_nanosleep sleep "
                "usleep pause waitpid wait4 sigwait sigtimedwait sigsuspend sched_yield",
                name) ||
        (!was_signal &&
         matches("futex_* do_futex_wait lll_lock_wait* L_lock_* pthread_mutex_lock "
                 "pthread_spin_lock pthread_rwlock_* pthread_cond_*wait* pthread_join sem_wait "
                 "read read_nocancel recv recvfrom recvmsg accept accept4 syscall",
                 name)))
      return from;
    if (!is_runtime(*from) || (was_signal && !name.empty() && !contains(name, "syscall"))) break;
  }
  return nullptr;
}

inline bool may_be_trampoline(const frame& one) {
  return is_trampoline(one) || (one.function.empty() && (one.object.empty() || is_in_libc(one)));
}

inline bool is_throw(const frame& one) {
  return matches("__cxa_throw __cxa_rethrow std::__throw_* std::terminate", one.function);
}

/// The calls by which a process ends itself.
inline bool is_way_out(const frame& one) {
  return is_throw(one) ||
         matches(
             "raise gsignal abort kill pthread_kill __pthread_kill* __libc_message* __libc_fatal "
             "malloc_printerr __malloc_assert __assert_fail* __fortify_fail __stack_chk_fail "
             "__chk_fail __gnu_cxx::__verbose_terminate_handler __cxxabiv1::__terminate",
             plain_name(one.function)) ||
         any_layer_has(&crash_signs::aborts, "", plain_name(one.function));
}

/// The names that an allocator has whoever wrote it, and those within all copies of ptmalloc.
inline bool is_heap_function(const frame& one) {
  return matches(
      "malloc calloc realloc reallocarray free cfree memalign posix_memalign __posix_memalign "
      "aligned_alloc "
      "valloc pvalloc malloc_usable_size malloc_trim operator-new operator-delete "
      "new_heap _int_malloc _int_free* _int_realloc _int_memalign _mid_memalign malloc_consolidate "
      "sysmalloc* "
      "unlink_chunk munmap_chunk mremap_chunk tcache_get tcache_get_n tcache_put "
      "tcache_thread_shutdown",
      plain_name(one.function));
}

/// The layer that keeps an allocator or a hook in the frame's library, among other things.
inline const layer* host_of(const frame& one) {
  for (const layer* kind : known_layers) {
    if (matches(kind->signs.hosts, library_of(one))) return kind;
  }
  return nullptr;
}

/// The layer whose hook or allocator code the frame is, or null.
inline const layer* layer_of(const frame& one) {
  const text name = plain_name(one.function);
  for (const layer* kind : known_layers) {
    const crash_signs& signs = kind->signs;
    if (matches(signs.code.files, library_of(one)) || matches(signs.code.functions, name) ||
        has_part(signs.sources, one.source))
      return kind;
  }
  if (!is_heap_function(one)) return nullptr;
  if (const layer* host = host_of(one)) return host;
  return is_in_libc(one) || matches("_int_* cfree malloc_consolidate unlink_chunk", name)
             ? &glibc_layer
             : nullptr;
}

struct fault_place {
  std::size_t index;           ///< past the last frame if they are all a handler's or `abort`'s
  std::size_t handler_frames;  ///< those before this number are a signal handler's
  bool was_thrown;
  bool was_asserted;
};

/// Whether the frame at `at`, which is not the first, is that by which a handler returns. In glibc
/// it has no name, and lies on a boundary of 16 bytes as few return addresses do.
inline bool ends_handler(const list<frame>& frames, std::size_t at) {
  const frame& one = frames[at];
  if (is_trampoline(one)) return true;
  if (one.function.empty() && one.object.empty()) return is_named_as_handler(frames[at - 1]);
  if (!one.function.empty() || !is_in_libc(one) || at + 1 == frames.size() ||
      matches("__libc_start* clone* __clone*", frames[at + 1].function) ||
      (at + 2 == frames.size() && is_in_libc(frames[at + 1])))
    return false;
  const address place = one.in_object != 0 ? one.in_object : one.instruction;
  const bool is_in_threads = starts_with(library_of(one), "libpthread");
  if (has_part("andler sigH", frames[at - 1].function)) return true;
  return place % 16 == 0 && (is_in_threads || (place != 0 && !is_in_libc(frames[at - 1])));
}

inline constexpr std::size_t deepest_handler = 16;

/// The frame behind those of the handler that printed the backtrace.
inline std::size_t skip_handler(const list<frame>& frames) {
  std::size_t at = 0;
  // Not all frames of a handler have names, and gfortran's two have no library either.
  for (; at < frames.size() && !is_trampoline(frames[at]); ++at) {
    const frame& one = frames[at];
    const bool nameless =
        one.function.empty() &&
        (is_handler_library(library_of(one)) ||
         (one.object.empty() ? at < 2 : at != 0 && share_library(one, frames[0])));
    if (!nameless && !is_handler_function(one.function)) break;
  }
  if (at < frames.size() && may_be_trampoline(frames[at])) return at + 1;
  // A handler that is known may leave its trampoline out. That of any other ends its frames.
  for (const layer* kind : known_layers) {
    if (at != 0 && !kind->signs.shows_trampoline && fits(kind->signs.handler, frames[0])) return at;
  }
  for (std::size_t end = at + 1; end < frames.size() && end < deepest_handler; ++end) {
    if (ends_handler(frames, end)) return end + 1;
  }
  return at;
}

/// The frame behind those of `abort` and its like, between which libc may have some without names.
inline std::size_t skip_way_out(const list<frame>& frames, std::size_t from, fault_place& place) {
  for (std::size_t at = from; at < frames.size(); ++at) {
    if (is_way_out(frames[at])) {
      from = at + 1;
      const text name = plain_name(frames[at].function);
      place.was_asserted = place.was_asserted || starts_with(name, "__assert_fail") ||
                           any_layer_has(&crash_signs::asserts, "", name);
      place.was_thrown = place.was_thrown || is_throw(frames[at]);
    } else if (!frames[at].function.empty() || !is_runtime(frames[at])) {
      break;
    }
  }
  return from;
}

/// The frame behind an earlier handler that `from` is in, or 0. A fault in a handler that was not
/// ending the process, such as a timer's, is a fault in its own right.
inline std::size_t skip_earlier_handler(const incident& crash, std::size_t from, bool raised,
                                        const frame* trampoline) {
  // A debugger that names no signal has been called by the handler, or has found it waiting.
  bool is_ending =
      raised || (from == 0 && crash.frames.size() > 1 &&
                 (crash.signal == 0 || crash.lacks_innermost || is_trampoline(crash.frames[0]) ||
                  find_wait(crash.frames, crash.frames.begin(), true) != nullptr));
  for (std::size_t at = from; at < crash.frames.size() && at < from + deepest_handler; ++at) {
    const frame& one = crash.frames[at];
    is_ending =
        is_ending || is_handler_function(one.function) || matches("exit", plain_name(one.function));
    const bool is_known = is_trampoline(one) || (trampoline != nullptr && one.instruction != 0 &&
                                                 one.instruction == trampoline->instruction);
    // Only a handler has a reason to raise any fatal signal but SIGABRT.
    const bool is_outermost =
        at + 1 == crash.frames.size() || starts_with(crash.frames[at + 1].function, "__libc_start");
    const bool is_likely = raised && !crash.marks_handlers && !is_outermost &&
                           crash.signal != SIGABRT && crash.signal != 0 && is_in_libc(one) &&
                           one.function.empty() && at > from && at < from + 3 &&
                           trampoline == nullptr;
    if (is_ending && (is_known || is_likely)) return at + 1;
    if (raised && !crash.marks_handlers && at > from && ends_handler(crash.frames, at))
      return at + 1;
  }
  return 0;
}

inline fault_place find_fault(const incident& crash) {
  fault_place place{};
  std::size_t at = crash.starts_in_handler ? skip_handler(crash.frames) : 0;
  const frame* trampoline =
      at != 0 && may_be_trampoline(crash.frames[at - 1]) ? &crash.frames[at - 1] : nullptr;
  do {
    place.handler_frames = at;
    place.was_thrown = false;
    place.index = skip_way_out(crash.frames, at, place);
    at = skip_earlier_handler(crash, place.index, place.index != at, trampoline);
  } while (at != 0);
  return place;
}

HOOKCHECK_DETAIL_COLD_END
