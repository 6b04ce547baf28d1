// Putting a signal handler in front of others, again and again.
#pragma once

#include "signals.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Our handler has one entry for each handler that it has displaced, since that one may in turn
/// pass signals on to an earlier entry.
inline constexpr std::size_t chain_levels = 8;

struct chain_entries {
  void (*at[chain_levels])(int, siginfo_t*, void*);
};

using level_handler = void(std::size_t level, int number, siginfo_t* info, void* context);

template <level_handler* Handle, std::size_t Level>
void enter_at(int number, siginfo_t* info, void* context) {
  Handle(Level, number, info, context);
}

template <level_handler* Handle>
chain_entries entries_of() {
  return {{enter_at<Handle, 0>, enter_at<Handle, 1>, enter_at<Handle, 2>, enter_at<Handle, 3>,
           enter_at<Handle, 4>, enter_at<Handle, 5>, enter_at<Handle, 6>, enter_at<Handle, 7>}};
}

/// The level whose entry `action` calls, or `chain_levels`.
inline std::size_t level_of(const chain_entries& entries, const struct sigaction& action) {
  std::size_t level = 0;
  while (level < chain_levels && entries.at[level] != action.sa_sigaction) ++level;
  return level;
}

/// The actions that we have displaced for one signal. Valid while all zeros.
struct handler_chain {
  spin_lock lock;
  std::size_t count;
  struct sigaction displaced[chain_levels];
};

enum class placement : unsigned char {
  declined,
  on_same_stack,  ///< as the displaced handler, which may need more than a signal stack has
  on_signal_stack
};

/// Puts one of `entries` first, in the way that `choose(level, present)` says. False if the chain
/// is full.
template <class Choose>
bool put_first(handler_chain& chain, const chain_entries& entries, int number, Choose choose) {
  if (!chain.lock.try_lock()) return true;  // another call is seeing to it
  struct sigaction present {};
  set_action(number, nullptr, &present);
  std::size_t level = level_of(entries, present);
  // A program that saves and restores our entry with `signal` loses its flags.
  const bool is_first = level < chain_levels && (present.sa_flags & SA_SIGINFO) != 0;
  if (level < chain_levels) {
    present = chain.displaced[level];
  } else {
    for (level = 0;
         level < chain.count && chain.displaced[level].sa_sigaction != present.sa_sigaction;)
      ++level;
  }
  const placement way =
      is_first || level == chain_levels ? placement::declined : choose(level, present);
  if (way != placement::declined) {
    chain.displaced[level] = present;
    if (level == chain.count) ++chain.count;
    struct sigaction ours = present;  // with the mask that the displaced handler expects
    ours.sa_sigaction = entries.at[level];
    ours.sa_flags = SA_SIGINFO | (way == placement::on_signal_stack ? SA_ONSTACK : 0) |
                    (present.sa_flags & (SA_NODEFER | SA_RESTART | SA_ONSTACK));
    set_action(number, &ours, nullptr);
  }
  chain.lock.unlock();
  return level < chain_levels;
}

HOOKCHECK_DETAIL_END
