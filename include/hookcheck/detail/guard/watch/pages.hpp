// Blocks that end at a guard page, for depth `thorough` and for a watch.
#pragma once

#include "../../sys/program_pages.hpp"
#include "../report/message.hpp"
#include "../stacks.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline std::size_t mapping_limit() {
  char digits[24] = {};
  const file source{"/proc/sys/vm/max_map_count"};
  if (!source.is_open() || source.read(digits, sizeof digits - 1) <= 0) return 65530;
  text rest{digits};
  return take_number(rest);
}

/// A block takes two mappings, and half of all that the kernel allows are left to the program.
[[gnu::noinline, gnu::cold]] inline page_budget initial_page_budget() {
  const std::size_t address_space = smaller(soft_limit(RLIMIT_AS), soft_limit(RLIMIT_DATA));
  return {
      mapping_limit() / 4, smaller(std::size_t{256} << 20, address_space / 8), 0, 0, false, false};
}

inline address guard_page_of(const block& it) { return round_up(it.user + it.size, page_size()); }

/// The most that pages add to the size of a block.
inline std::size_t page_overhead(const block& it) {
  return larger(it.alignment, page_size()) + page_size();
}

/// `change` is 1 or -1. The stack and the library that have made the block each have a count.
inline void count_pages(process_state& state, const block& it, int change) {
  const auto times = static_cast<std::size_t>(change);
  __atomic_fetch_add(&state.pages.blocks, times, __ATOMIC_RELAXED);
  __atomic_fetch_add(&state.pages.bytes, times * page_overhead(it), __ATOMIC_RELAXED);
  if (stored_stack* stack = stack_of(state, it.history.stack, it.site)) {
    __atomic_fetch_add(&stack->count, change, __ATOMIC_RELAXED);
    __atomic_fetch_add(&state.pages_of_library[load(stack->group)], change, __ATOMIC_RELAXED);
  }
}

inline bool go_without_pages(page_budget& budget, const char* reason) {
  if (!__atomic_exchange_n(&budget.has_warned, true, __ATOMIC_RELAXED)) {
    message{}
        .add(
            "hookcheck: note: {} blocks have guard pages, and {}; until some are freed, some new "
            "blocks get canaries and poison only\n",
            {load(budget.blocks), reason})
        .print();
  }
  return false;
}

/// Sets `base`, `user` and `store`. A block that `is_after_guard` starts a page, and any other ends
/// as near to one as its alignment allows.
[[gnu::noinline]] inline bool place_on_pages(process_state& state, block& it, bool is_after_guard) {
  const std::size_t page = page_size();
  const std::size_t body = round_up(it.size, is_after_guard ? page : smaller(it.alignment, page));
  const std::size_t span = round_up(body + wide_header_size, page);
  const std::size_t mapped = span + larger(it.alignment, page);
  it.base = map_visibly(mapped);
  if (it.base == 0)
    return false;  // the heap will hardly do better, and the caller then hears of it
  it.user = round_up(it.base + span - body, it.alignment);
  if (!protect_pages(guard_page_of(it), page)) {
    unmap_visibly(it.base, mapped);
    return go_without_pages(state.pages, "the kernel allows no more mappings");
  }
  const address end = guard_page_of(it) + page;
  if (end != it.base + mapped) unmap_visibly(end, it.base + mapped - end);
  it.store = backing::pages;
  if (is_after_guard) it.form = layout::wide_after_guard;
  count_pages(state, it, 1);
  return true;
}

/// Moves the guard page to where `size` needs it, and perhaps all the pages, without a copy. The
/// block keeps its place within its first page. False if it stays as it was.
inline bool remap_pages(block& it, std::size_t size) {
  const std::size_t page = page_size();
  const address guard = guard_page_of(it);
  const std::size_t span = round_up(it.user + size, page) - it.base;
  if (it.base + span == guard) return true;
  if (it.alignment > page || !protect_pages(guard, page, PROT_READ | PROT_WRITE)) return false;
  const address moved = remap_visibly(it.base, guard + page - it.base, span + page);
  protect_pages(moved == 0 ? guard : moved + span, page);
  if (moved == 0) return false;
  it.user += moved - it.base;
  it.base = moved;
  return true;
}

inline bool close_pages(const block& it) {
  return protect_pages(it.base, guard_page_of(it) - it.base);
}

/// With the guard page, so that a program which is to go on can complete its access.
inline bool open_pages(const block& it) {
  return protect_pages(it.base, guard_page_of(it) + page_size() - it.base, PROT_READ | PROT_WRITE);
}

inline void return_pages(process_state& state, const block& it) {
  unmap_visibly(it.base, guard_page_of(it) + page_size() - it.base);
  count_pages(state, it, -1);
}

HOOKCHECK_DETAIL_GUARD_END
