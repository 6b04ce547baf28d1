// Which blocks get guard pages, when there are not enough for all.
#pragma once

#include "pages.hpp"
#include "sites.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// How many more blocks like `it` fit into that many sixteenths of the budget.
inline long pages_left(const page_budget& budget, const block& it, std::size_t sixteenths) {
  const auto left = [=](std::size_t most, std::size_t used) {
    return static_cast<long>(most / 16 * sixteenths) - static_cast<long>(used);
  };
  const long blocks = left(budget.most_blocks, load(budget.blocks));
  const long by_bytes =
      left(budget.most_bytes, load(budget.bytes)) / static_cast<long>(page_overhead(it));
  return blocks < by_bytes ? blocks : by_bytes;
}

inline constexpr int program_group = 1;

/// A number for the object that the stack's call is in. Libraries may share one.
[[gnu::noinline]] inline int group_of(stored_stack& stack) {
  if (load(stack.group) != 0) return load(stack.group);
  int group = program_group;
  if (const object_list_lock lock; !lock.timed_out()) {
    const loaded_object holder = object_holding(stack.calls.at[0]);
    if (holder.exists() && holder.place != 0) group += 1 + static_cast<int>(holder.place % 62);
  }
  store(stack.group, group);
  return group;
}

/// At `thorough`, small blocks leave part of the budget to the arrays, where a page costs next to
/// nothing. A library stops when it holds half as many as are left, so that `MPI_Init` leaves some.
inline bool thorough_gives_pages(process_state& state, const block& it) {
  const bool is_large = it.size >= std::size_t{1} << 20;
  const long left = pages_left(state.pages, it, is_large ? 16 : it.size >= page_size() ? 13 : 11);
  if (left <= 0) return go_without_pages(state.pages, "the budget for them is spent");
  stored_stack* stack = stack_of(state, it.history.stack, it.site);
  const int group = stack == nullptr ? program_group : group_of(*stack);
  return group == program_group || is_large || load(state.pages_of_library[group]) < left / 2 ||
         go_without_pages(state.pages, "one library has its share of them");
}

/// The very block that the id names always gets them. Those of its size share the budget by their
/// stacks. The site's other blocks get a fixed number of pages in all, which bounds what they cost.
inline bool watch_gives_pages(process_state& state, const block& it, watch_match match) {
  constexpr std::size_t most_loose_pages = 32768;
  watch_state& watch = state.watch;
  if (match == watch_match::none || watch.id.target == watch_target::stacks) return false;
  if (match == watch_match::exact) return pages_left(state.pages, it, 16) > 0;
  const stored_stack* stack = stack_of(state, it.history.stack, it.site);
  const long left = pages_left(state.pages, it, match == watch_match::size ? 15 : 8);
  if (left <= (stack == nullptr ? 0 : load(stack->count))) return false;
  // A large array is mapped afresh by the allocator too.
  const std::size_t pages = it.size > std::size_t{32} << 20 ? 4 : it.size / page_size() + 4;
  return match == watch_match::size ||
         __atomic_add_fetch(&watch.loose_pages, pages, __ATOMIC_RELAXED) < most_loose_pages;
}

/// A fault on a guard page would end a program that ignores SIGSEGV, and leave no report.
inline bool gets_pages(process_state& state, const block& it, watch_match match) {
  const bool is_chosen =
      state.signals != nullptr && (watch_gives_pages(state, it, match) ||
                                   (state.uses_pages && thorough_gives_pages(state, it)));
  if (!is_chosen) return false;
  if (take_signal(*state.signals, SIGSEGV) != placement::ignored) return true;
  if (!__atomic_exchange_n(&state.pages.has_named_ignored_signal, true, __ATOMIC_RELAXED)) {
    message{}
        .add("hookcheck: note: while the program ignores SIGSEGV, new blocks get no guard pages\n")
        .print();
  }
  return false;
}

HOOKCHECK_DETAIL_GUARD_END
