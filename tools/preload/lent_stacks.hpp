// The program's handlers that have `SA_ONSTACK`. On a thread without a signal stack of its own they
// run on the one that we gave it, so we stand in front of them and make that large enough.
#pragma once

#include <hookcheck/detail/handler/signal_stack.hpp>
#include <iterator>
#include <utility>

HOOKCHECK_DETAIL_BEGIN

/// A handler keeps its place for good, since a signal may be on its way to it, and since a program
/// that goes round `sigaction` may save our entry and restore it later.
inline address stack_users[16];

/// Without `SA_SIGINFO` some CPUs pass no `context`, and the handler then stays where it is.
template <std::size_t Place>
void enter_stack_user(int number, siginfo_t* info, void* context) {
  const auto call = [=] {
    pointer_at<signal_entry>(load(stack_users[Place]))(number, info, context);
  };
  if (!call_on_larger_signal_stack(*load(crash_anchor), context, call)) call();
}

template <std::size_t... Places>
address entry_of_stack_user(std::size_t place, std::index_sequence<Places...> /*all*/) {
  constexpr signal_entry* entries[] = {enter_stack_user<Places>...};
  return address_of(entries[place]);
}

inline address entry_of_stack_user(std::size_t place) {
  return entry_of_stack_user(place, std::make_index_sequence<std::size(stack_users)>{});
}

/// What is to be set in place of `wanted`. The dispatcher sees to the fatal signals.
inline struct sigaction with_stack_entry(int number, struct sigaction wanted) {
  if (load(crash_anchor) == nullptr || (wanted.sa_flags & SA_ONSTACK) == 0 ||
      !has_handler(wanted) || is_fatal_signal(number))
    return wanted;
  const address handler = address_of(wanted.sa_handler);
  for (std::size_t place = 0; place < std::size(stack_users); ++place) {
    address known = 0;
    if (__atomic_compare_exchange_n(&stack_users[place], &known, handler, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE) ||
        known == handler) {
      wanted.sa_sigaction = pointer_at<signal_entry>(entry_of_stack_user(place));
      break;
    }
  }
  return wanted;
}

inline void hide_stack_entry(struct sigaction& found) {
  for (std::size_t place = 0; place < std::size(stack_users); ++place) {
    if (address_of(found.sa_handler) == entry_of_stack_user(place))
      found.sa_sigaction = pointer_at<signal_entry>(load(stack_users[place]));
  }
}

HOOKCHECK_DETAIL_END
