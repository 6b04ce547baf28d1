// The calls of libc by which a program could get past the guard without touching a block: setting a
// signal's handler or blocking it, `exec`, `dlclose`, and telling glibc how to map. Each is
// redirected in libc's symbol table and in the slots that are bound already.
#pragma once

#include <alloca.h>
#include <malloc.h>

#include <cstdarg>
#include <type_traits>

#include "../../sys/redirect.hpp"
#include "../closed_objects.hpp"
#include "../endings.hpp"
#include "../watch/signals.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// Where the function was that `Stub` stands in for.
template <auto Stub>
struct replaced {
  static inline address original = 0;
};

template <auto Stub, class... Arguments>
auto call_original(Arguments... arguments) {
  return pointer_at<std::remove_pointer_t<decltype(Stub)>>(replaced<Stub>::original)(arguments...);
}

/// The program finds the handler that it would find alone: an MPI may set none if it sees one. And
/// the dispatcher goes back in front of the one that it sets.
inline void hide_and_take_back(int number, struct sigaction* found, bool is_set) {
  process_state& state = *load(anchor);
  if (!needs_signal(state, number)) return;
  const errno_keeper keeper;
  if (found != nullptr) *found = state.signals->behind(number, *found);
  if (!is_set || process_id() != load(state.process)) return;
  if (number == SIGTERM) return hear_of_termination(state);
  take_signal(*state.signals, number);
}

/// For each signal, the last handler that was to run with SIGSEGV blocked, and runs with it open.
inline sighandler_t unmasked_handlers[NSIG];

inline int on_sigaction(int number, const struct sigaction* wanted, struct sigaction* found) {
  struct sigaction changed {};
  const bool unmasks = wanted != nullptr && number != SIGSEGV && has_handler(*wanted) &&
                       sigismember(&wanted->sa_mask, SIGSEGV) == 1;
  if (unmasks) {
    changed = *wanted;
    sigdelset(&changed.sa_mask, SIGSEGV);
  }
  const int status = call_original<on_sigaction>(number, unmasks ? &changed : wanted, found);
  if (status != 0) return status;
  hide_and_take_back(number, found, wanted != nullptr);
  if (found != nullptr && has_handler(*found) &&
      found->sa_handler == load(unmasked_handlers[number]))
    sigaddset(&found->sa_mask, SIGSEGV);
  if (wanted != nullptr) store(unmasked_handlers[number], changed.sa_handler);
  return 0;
}

enum class signal_call : unsigned char { bsd, sysv, sigset };

template <signal_call Call>
sighandler_t on_signal(int number, sighandler_t wanted) {
  struct sigaction found {};
  found.sa_handler = call_original<on_signal<Call>>(number, wanted);
  hide_and_take_back(number, &found, true);
  return found.sa_handler;
}

template <bool IsOfThread>
int on_sigmask(int how, const sigset_t* wanted, sigset_t* found) {
  const process_state& state = *load(anchor);
  const bool believed = believes_faults_blocked(state);
  const bool names_fault = wanted != nullptr && sigismember(wanted, SIGSEGV) == 1;
  // If it is really blocked, as within its own handler, the kernel will undo that unseen.
  const bool holds_back = names_fault && how != SIG_UNBLOCK && !is_blocked(SIGSEGV);
  sigset_t others;
  if (holds_back) {
    others = *wanted;
    sigdelset(&others, SIGSEGV);
  }
  const bool is_opened = wanted != nullptr && how == (names_fault ? SIG_UNBLOCK : SIG_SETMASK);
  if (is_opened || !believed) note_faults_blocked(state, false);  // first, since one may be pending
  const int status =
      call_original<on_sigmask<IsOfThread>>(how, holds_back ? &others : wanted, found);
  if (status == 0 && holds_back) note_faults_blocked(state, true);
  if (status == 0 && believed && found != nullptr) sigaddset(found, SIGSEGV);
  return status;
}

inline int on_dlclose(void* handle) {
  return close_and_forget(*load(anchor), [=] { return call_original<on_dlclose>(handle); });
}

inline int on_mallopt(int setting, int value) {
  process_state& state = *load(anchor);
  if (setting == M_MMAP_MAX && state.over_glibc)
    store(state.zones.allocator_keeps_pages, value == 0);
  const int is_accepted = call_original<on_mallopt>(setting, value);
  if (setting == M_MMAP_THRESHOLD && state.over_glibc && is_accepted != 0) {
    store(state.zones.mmap_threshold, static_cast<std::size_t>(value));
    store(state.zones.is_threshold_fixed, true);
  }
  return is_accepted;
}

/// Zones would be locked too, and count against the limit.
inline int on_mlockall(int flags) {
  const int status = call_original<on_mlockall>(flags);
  if (status == 0 && (flags & MCL_FUTURE) != 0)
    store(load(anchor)->zones.allocator_keeps_pages, true);
  return status;
}

enum class exec_call : unsigned char { execv, execve, execvp, execvpe, fexecve, execveat };

/// Each argument is one word in a register, and a function ignores those that it does not take.
template <exec_call Call>
int on_exec(address first, address second, address third, address fourth, address fifth) {
  process_state& state = *load(anchor);
  sweep_at_end(state, checkpoint::exec, address_of(__builtin_return_address(0)));
  const bool believed = believes_faults_blocked(state);
  if (believed) change_mask(SIG_BLOCK, only_signal(SIGSEGV));
  const int status = call_original<on_exec<Call>>(first, second, third, fourth, fifth);
  const errno_keeper keeper;
  if (believed) change_mask(SIG_UNBLOCK, only_signal(SIGSEGV));
  return status;
}

/// `execl`, `execlp` and `execle` are `execv`, `execvp` and `execve` with a list.
template <exec_call Call>
// NOLINTNEXTLINE(cert-dcl50-cpp)
int on_exec_list(const char* path, const char* first, ...) {
  std::va_list rest;
  std::size_t count = 1;
  va_start(rest, first);
  for (const char* each = first; each != nullptr; each = va_arg(rest, const char*)) ++count;
  const address variables = Call == exec_call::execve ? va_arg(rest, address) : 0;
  va_end(rest);
  auto* words = static_cast<const char**>(alloca(count * sizeof first));
  words[0] = first;
  va_start(rest, first);
  for (std::size_t index = 1; index < count; ++index) words[index] = va_arg(rest, const char*);
  va_end(rest);
  return on_exec<Call>(address_of(path), address_of(words), variables, 0, 0);
}

struct process_call {
  const char* name;
  address stub;
  address* original;
};

template <auto Stub>
process_call stand_in(const char* name) {
  return {name, address_of(Stub), &replaced<Stub>::original};
}

inline bool is_part_of_libc(const elf_image& image) {
  return matches("libc.so* libpthread.so* libdl.so*", soname(image));
}

/// Before glibc 2.34, two of its libraries have some of them.
inline void redirect_process_calls(range<process_call> calls) {
  constexpr std::size_t most = 40;
  redirection done[most] = {};
  std::size_t count = 0;
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    for (const process_call& each : is_part_of_libc(image) ? calls : range<process_call>{}) {
      const address code = find_address(image, each.name);
      if (code == 0 || count == most) continue;
      if (*each.original == 0) store(*each.original, code);
      done[count++] = {each.name, code, each.stub};
      redefine_all_versions(image, each.name, each.stub);
    }
    return false;
  });
  rebind_slots({done, count});
}

/// For the object that has made the state, with the objects kept mapped.
[[gnu::noinline]] inline void hear_process_calls(process_state& state) {
  const process_call calls[] = {
      stand_in<on_dlclose>("dlclose"),
      stand_in<on_exec<exec_call::execv>>("execv"),
      stand_in<on_exec<exec_call::execve>>("execve"),
      stand_in<on_exec<exec_call::execvp>>("execvp"),
      stand_in<on_exec<exec_call::execvpe>>("execvpe"),
      stand_in<on_exec<exec_call::fexecve>>("fexecve"),
      stand_in<on_exec<exec_call::execveat>>("execveat"),
      stand_in<on_exec_list<exec_call::execv>>("execl"),
      stand_in<on_exec_list<exec_call::execve>>("execle"),
      stand_in<on_exec_list<exec_call::execvp>>("execlp"),
      // These matter only where there are zones.
      stand_in<on_mallopt>("mallopt"),
      stand_in<on_mlockall>("mlockall"),
      stand_in<on_sigaction>("sigaction"),
      stand_in<on_signal<signal_call::bsd>>("signal"),
      stand_in<on_signal<signal_call::bsd>>("bsd_signal"),
      stand_in<on_signal<signal_call::sysv>>("sysv_signal"),
      stand_in<on_signal<signal_call::sysv>>("__sysv_signal"),
      stand_in<on_signal<signal_call::sigset>>("sigset"),
      stand_in<on_sigmask<false>>("sigprocmask"),
      stand_in<on_sigmask<true>>("pthread_sigmask"),
  };
  state.has_mask_key =
      state.signals != nullptr && ::pthread_key_create(&state.mask_key, nullptr) == 0;
  if (state.has_mask_key && is_blocked(SIGSEGV) && !is_pending(SIGSEGV)) {
    note_faults_blocked(state, true);
    change_mask(SIG_UNBLOCK, only_signal(SIGSEGV));
  }
  redirect_process_calls(state.has_mask_key ? calls : range<process_call>{calls, 10});
}

HOOKCHECK_DETAIL_COLD_GUARD_END
