// Blocks that end at a guard page, for depth `thorough`.
#pragma once

#include "../../sys/program_pages.hpp"
#include "../report/message.hpp"
#include "../state.hpp"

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
  return {mapping_limit() / 4, smaller(std::size_t{256} << 20, address_space / 8), 0, 0, {}};
}

inline address guard_page_of(const block& it) { return round_up(it.user + it.size, page_size()); }

/// The most that pages add to the size of a block.
inline std::size_t page_overhead(const block& it) {
  return larger(it.alignment, page_size()) + page_size();
}

inline void refund_pages(page_budget& budget, const block& it) {
  __atomic_fetch_sub(&budget.blocks, 1, __ATOMIC_RELAXED);
  __atomic_fetch_sub(&budget.bytes, page_overhead(it), __ATOMIC_RELAXED);
}

[[gnu::noinline, gnu::cold]] inline bool go_without_pages(page_budget& budget, const block& it,
                                                          const char* reason) {
  refund_pages(budget, it);
  if (!__atomic_exchange_n(&budget.has_warned, true, __ATOMIC_RELAXED)) {
    message{}
        .add(
            "hookcheck: note: {} blocks have guard pages, and {}; until some are freed, new blocks "
            "get canaries and poison only\n",
            {load(budget.blocks), reason})
        .print();
  }
  return false;
}

/// Sets `base` and `user`, or says why not and returns false.
[[gnu::noinline]] inline bool place_on_pages(page_budget& budget, block& it) {
  const std::size_t page = page_size();
  // Small blocks leave a quarter of the budget to the arrays, where a page costs next to nothing.
  const std::size_t quarters = it.size < page ? 3 : 4;
  const std::size_t blocks = __atomic_add_fetch(&budget.blocks, 1, __ATOMIC_RELAXED);
  const std::size_t bytes = __atomic_add_fetch(&budget.bytes, page_overhead(it), __ATOMIC_RELAXED);
  if (blocks > budget.most_blocks / 4 * quarters)
    return go_without_pages(budget, it, "more would come too near vm.max_map_count");
  if (bytes > budget.most_bytes / 4 * quarters)
    return go_without_pages(budget, it, "more would exceed the guard's memory budget");

  const std::size_t body = round_up(it.size, smaller(it.alignment, page));
  const std::size_t span = round_up(body + header_size, page);
  const std::size_t mapped = span + larger(it.alignment, page);
  it.base = map_visibly(mapped);
  if (it.base == 0) {
    refund_pages(budget, it);  // the heap will hardly do better, and the caller then hears of it
    return false;
  }
  it.user = round_up(it.base + span - body, it.alignment);
  if (!protect_pages(guard_page_of(it), page)) {
    unmap_visibly(it.base, mapped);
    return go_without_pages(budget, it, "the kernel allows no more mappings");
  }
  const address end = guard_page_of(it) + page;
  if (end != it.base + mapped) unmap_visibly(end, it.base + mapped - end);
  it.store = backing::pages;
  return true;
}

inline bool close_pages(const block& it) {
  return protect_pages(it.base, guard_page_of(it) - it.base);
}

inline void return_pages(page_budget& budget, const block& it) {
  unmap_visibly(it.base, guard_page_of(it) + page_size() - it.base);
  refund_pages(budget, it);
}

HOOKCHECK_DETAIL_GUARD_END
