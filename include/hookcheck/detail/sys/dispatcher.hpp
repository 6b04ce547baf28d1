// The one signal handler of hookcheck in a process. It stands in front of the program's handlers,
// offers each signal to its clients, and passes on what none of them takes.
#pragma once

#include "readable.hpp"
#include "shared_state.hpp"
#include "signals.hpp"

HOOKCHECK_DETAIL_BEGIN

/// The dispatcher has one entry for each handler that it has displaced, since that one may in turn
/// pass signals on to an earlier entry.
inline constexpr std::size_t chain_levels = 8;

struct displaced_handler {
  struct sigaction action;
  bool is_classified;
  bool may_recover;  ///< it is not known to print and let the process die
  bool has_recovered;
  bool is_spent;  ///< it was for one signal only, and has had that
  std::size_t level_before;

  /// The action that the signal would have now if we were not there.
  struct sigaction alone() const {
    struct sigaction now = action;
    if (is_spent) now.sa_handler = SIG_DFL;
    return now;
  }
};

struct handler_chain {
  spin_lock lock;
  std::size_t count;
  std::size_t last_level;
  displaced_handler at[chain_levels];
};

struct signal_event {
  int number;
  std::size_t level;
  displaced_handler& earlier;
  siginfo_t* info;  ///< null, like `context`, if the dispatcher was called with the number alone
  void* context;
  siginfo_t* given_info;  ///< as they came, for the earlier handler
  void* given_context;
};

using signal_entry = void(int, siginfo_t*, void*);

/// Returns whether it has dealt with the signal.
using signal_client = bool(const signal_event&);

/// Valid while all zeros. The object that makes it, or sets a client, must stay loaded.
struct dispatcher {
  static constexpr note_type note = note_type::dispatcher;

  signal_entry* entries[chain_levels];
  // The clients, in the order in which they are asked. Each may be null.
  signal_client* guard;
  signal_client* crash;
  signal_client* termination;
  bool (*only_prints)(const struct sigaction&);  ///< comes with the crash client
  handler_chain chains[SIGTERM + 1];             ///< by the signal's number

  /// The level whose entry is `handler`, or `chain_levels`.
  std::size_t level_of(address handler) const {
    std::size_t level = 0;
    while (level < chain_levels && address_of(entries[level]) != handler) ++level;
    return level;
  }

  /// `action` itself, unless it is one of the entries.
  struct sigaction behind(int number, const struct sigaction& action) const {
    const std::size_t level = level_of(address_of(action.sa_handler));
    return level < chain_levels && number <= SIGTERM ? chains[number].at[level].alone() : action;
  }
};

/// This object's pointer to the dispatcher.
[[gnu::used]] inline dispatcher* dispatcher_anchor __asm__(HOOKCHECK_DETAIL_ANCHOR("signal")) =
    nullptr;

inline void call_earlier_handler(const signal_event& event) {
  const struct sigaction action = event.earlier.action;
  event.earlier.is_spent = is_one_shot(action);
  call_handler(action, event.number, event.given_info, event.given_context);
}

/// Makes the signal come again once the handler returns.
inline void send_on_return(int number, siginfo_t* info) {
  change_mask(SIG_BLOCK, only_signal(number));
  send_again(number, info);
}

/// From 2.41 on glibc blocks all signals in `sigaction` for SIGABRT, so a stack that ends there
/// kills the process. This meets the end first, while the crash handler can still step in.
[[gnu::noinline]] inline void touch_stack_for_sigaction() {
  volatile char room[768];
  room[0] = 0;
  static_cast<void>(room[0]);
}

/// Gives the signal back to the action that we have displaced.
inline void step_aside(const signal_event& event) {
  const struct sigaction alone = event.earlier.alone();
  if (event.number == SIGABRT) touch_stack_for_sigaction();
  set_action(event.number, &alone, nullptr);
}

inline void pass_on(const signal_event& event) {
  if (has_handler(event.earlier.alone())) return call_earlier_handler(event);
  step_aside(event);
  // A real fault simply comes again.
  if (was_sent(event.info) || event.number == SIGTRAP) send_on_return(event.number, nullptr);
}

/// Not so if the program has restored our entry with `signal`, or calls it with the number alone.
[[gnu::noinline]] inline bool has_details(const dispatcher& all, int number,
                                          const siginfo_t* info) {
  const struct sigaction present = action_of(number);
  const bool is_plain = all.level_of(address_of(present.sa_handler)) < chain_levels &&
                        (present.sa_flags & SA_SIGINFO) == 0;
  return !is_plain && address_of(info) % alignof(siginfo_t) == 0 &&
         can_read_byte(address_of(info)) && info->si_signo == number;
}

[[gnu::noinline]] inline void dispatch(std::size_t level, int number, siginfo_t* info,
                                       void* context) {
  dispatcher& all = *load(dispatcher_anchor);
  // The program may have put our entry on another signal.
  if (number > SIGTERM || level >= all.chains[number].count) return;
  signal_event event{number, level, all.chains[number].at[level], info, context, info, context};
  if (number == SIGABRT) touch_stack_for_sigaction();
  if (!has_details(all, number, info)) event.context = event.info = nullptr;
  for (signal_client* client : {load(all.guard), load(all.crash), load(all.termination)}) {
    if (client != nullptr && client(event)) return;
  }
  pass_on(event);
}

template <std::size_t Level>
void enter_at(int number, siginfo_t* info, void* context) {
  dispatch(Level, number, info, context);
}

/// Null if memory is exhausted. Call it within `with_objects_mapped`, which keeps two threads from
/// making one each.
[[gnu::noinline, gnu::cold]] inline dispatcher* join_dispatcher() {
  HOOKCHECK_DETAIL_NOTE(HOOKCHECK_DETAIL_STATE_NOTE(4), HOOKCHECK_DETAIL_ANCHOR("signal"));
  auto* all = find_shared_state<dispatcher>();
  if (all == nullptr) {
    all = make_shared_state<dispatcher>();
    constexpr signal_entry* entries[chain_levels] = {enter_at<0>, enter_at<1>, enter_at<2>,
                                                     enter_at<3>, enter_at<4>, enter_at<5>,
                                                     enter_at<6>, enter_at<7>};
    if (all != nullptr) std::memcpy(all->entries, entries, sizeof entries);
  }
  store(dispatcher_anchor, all);
  return all;
}

/// The level at which `present` is now recorded, or `chain_levels` if the chain is full.
inline std::size_t displace(handler_chain& chain, const struct sigaction& present) {
  std::size_t level = 0;
  while (level < chain.count && chain.at[level].action.sa_handler != present.sa_handler) ++level;
  if (level == chain_levels) return level;
  chain.at[level].action = present;
  chain.at[level].is_spent = false;
  if (level == chain.count) ++chain.count;
  if (level != chain.last_level) chain.at[level].level_before = chain.last_level;
  chain.last_level = level;
  return level;
}

inline void set_entry(dispatcher& all, int number, std::size_t level) {
  displaced_handler& earlier = all.chains[number].at[level];
  if (auto* only_prints = load(all.only_prints); only_prints != nullptr && !earlier.is_classified) {
    earlier.may_recover = has_handler(earlier.action) && !only_prints(earlier.action);
    earlier.is_classified = true;
  }
  // A stack overflow needs the signal stack. A handler that we call may need more than that has.
  const bool needs_stack =
      number == SIGTERM || (number == SIGSEGV && earlier.is_classified && !earlier.may_recover);
  const int kept = has_handler(earlier.action) ? SA_NODEFER | SA_RESTART | SA_ONSTACK : 0;
  struct sigaction ours = earlier.action;  // with the mask that the displaced handler expects
  ours.sa_sigaction = all.entries[level];
  ours.sa_flags = SA_SIGINFO | (needs_stack ? SA_ONSTACK : 0) | (earlier.action.sa_flags & kept);
  set_action(number, &ours, nullptr);
}

enum class placement : unsigned char {
  first,
  ignored,  ///< and left so, since only an ignored signal stays ignored over `exec`
  no_room
};

/// Puts the dispatcher in front of whatever has the signal now. Runtimes and network libraries
/// overwrite handlers, so clients ask again and again.
[[gnu::noinline]] inline placement take_signal(dispatcher& all, int number) {
  const struct sigaction present = action_of(number);
  if (is_ignoring(present)) return placement::ignored;
  handler_chain& chain = all.chains[number];
  std::size_t level = all.level_of(address_of(present.sa_handler));
  // A program that saves and restores our entry with `signal` loses its flags.
  const bool is_first = level < chain_levels && (present.sa_flags & SA_SIGINFO) != 0 &&
                        (chain.at[level].is_classified || load(all.only_prints) == nullptr);
  if (is_first || !chain.lock.try_lock()) return placement::first;  // or another call sees to it
  if (level == chain_levels) level = displace(chain, present);
  if (level < chain_levels) set_entry(all, number, level);
  chain.lock.unlock();
  return level < chain_levels ? placement::first : placement::no_room;
}

HOOKCHECK_DETAIL_END
