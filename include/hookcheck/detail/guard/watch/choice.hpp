// Which blocks get closed zones, when there are not enough for all.
#pragma once

#include "../blocks/arrays.hpp"
#include "../report/message.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// How many more blocks like it fit into that many sixteenths of the budget.
inline long pages_left(zone_budget& budget, const plan& planned, std::size_t sixteenths) {
  const auto left = [=](std::size_t most, std::size_t used, std::size_t each) {
    const std::size_t share = most / 16 * sixteenths;
    return static_cast<long>((share - smaller(share, used)) / each);
  };
  const long by_count = left(most_blocks(budget), load(budget.blocks), 1);
  const long by_memory =
      left(std::size_t{256} << 20, load(budget.closed_overhead), page_overhead(planned.alignment));
  const long by_addresses =
      left(load(budget.address_limit) / 8, load(budget.zone_bytes), least_array);
  const long fewer = by_count < by_memory ? by_count : by_memory;
  return fewer < by_addresses ? fewer : by_addresses;
}

[[gnu::noinline, gnu::cold]] inline void admit_spent_budget(zone_budget& budget) {
  if (__atomic_exchange_n(&budget.has_warned, true, __ATOMIC_RELAXED)) return;
  message{}
      .add(
          "hookcheck: note: {} blocks have guard pages, and the budget for them is spent. Until "
          "some are freed, new blocks, also the program's own, may be checked only as at the "
          "depth on\n",
          {load(budget.blocks)})
      .print();
}

[[gnu::noinline, gnu::cold]] inline void admit_spent_share(zone_budget& budget, address call) {
  if (__atomic_exchange_n(&budget.has_named_library, true, __ATOMIC_RELAXED)) return;
  arena memory;
  text library = "a library";
  if (const object_list_lock lock; !lock.timed_out()) {
    if (const loaded_object holder = object_holding(call); holder.exists())
      library = printable(memory, copy(memory, file_name(holder.path)));
  }
  message{}
      .add(
          "hookcheck: note: {} blocks have guard pages, and {} has used up its share of them. Its "
          "further blocks below 1 MiB are checked only as at the depth on. Those that the program "
          "itself allocates still get guard pages\n",
          {load(budget.blocks), library})
      .print();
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
inline bool thorough_gives_pages(process_state& state, const plan& planned) {
  const bool is_large = planned.size >= std::size_t{1} << 20;
  const std::size_t share = is_large ? 16 : planned.size >= page_size() ? 13 : 11;
  const long left = pages_left(state.zones, planned, share);
  if (left <= 0) {
    admit_spent_budget(state.zones);
    return false;
  }
  stored_stack* stack = state.stacks.find(planned.stack());
  const int group = stack == nullptr ? program_group : group_of(*stack);
  if (group == program_group || is_large || load(state.zones.of_library[group]) < left / 2)
    return true;
  admit_spent_share(state.zones, stack->calls.at[0]);
  return false;
}

/// The very block that the id names gets them first. Those of its size share the budget by their
/// stacks. The site's other blocks get a fixed number of pages in all, which bounds what they cost.
inline bool watch_gives_pages(process_state& state, const plan& planned) {
  constexpr std::size_t most_loose_pages = 32768;
  watch_state& watch = state.watch;
  const watch_match match = planned.match;
  if (match == watch_match::none || watch.id.target == watch_target::stacks) return false;
  if (match == watch_match::exact) return pages_left(state.zones, planned, 16) > 0;
  const stored_stack* stack = state.stacks.find(planned.stack());
  const long left = pages_left(state.zones, planned, match == watch_match::size ? 15 : 8);
  if (left <= (stack == nullptr ? 0 : load(stack->count))) return false;
  // A large array is mapped afresh by the allocator too.
  const std::size_t pages = planned.size > resident_size ? 4 : planned.size / page_size() + 4;
  return match == watch_match::size ||
         __atomic_add_fetch(&watch.loose_pages, pages, __ATOMIC_RELAXED) < most_loose_pages;
}

/// A fault in a zone would end a program that ignores SIGSEGV, and leave no report.
[[gnu::noinline]] inline void try_closed_zones(process_state& state, plan& planned) {
  if (!watch_gives_pages(state, planned) &&
      !(state.level == depth::thorough && thorough_gives_pages(state, planned)))
    return;
  if (take_faults(state) == placement::ignored) {
    // The programs that this one starts inherit the ignoring, and need not say it again.
    if (!is_first_of_job(state) ||
        __atomic_exchange_n(&state.zones.has_named_ignored_signal, true, __ATOMIC_RELAXED))
      return;
    return message{}
        .add("hookcheck: note: while the program ignores SIGSEGV, new blocks get no guard pages\n")
        .print();
  }
  const bool starts_page =
      planned.match != watch_match::none && state.watch.id.target == watch_target::front;
  const page_kind kind =
      planned.size < least_array ? page_kind::ordinary : page_kind_for(state, planned.size);
  planned.home = map_array(state, backing::closed_zones, planned.size, planned.alignment,
                           larger(planned.alignment, starts_page ? page_size() : 0), kind);
}

HOOKCHECK_DETAIL_GUARD_END
