// A block with pages of its own between two zones. Address space is free, and a stencil's overrun
// jumps a whole row or plane, so each zone is wider than the block.
#pragma once

#include "spans.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline constexpr int read_and_write = PROT_READ | PROT_WRITE;

/// Tuned libraries read past the end of an array, and mean no harm.
inline int zone_access(backing store) { return store == backing::zones ? PROT_READ : PROT_NONE; }

/// A system call stops at a zone without a signal, so it must meet a canary first. Before a closed
/// zone there is none, so that the first read past the end faults.
inline std::size_t least_tail(backing store) { return store == backing::zones ? least_canary : 0; }

inline std::size_t open_size(const span& it) { return it.open_end - it.open_begin; }

inline bool has_wide_zones(const span& it) {
  return smaller(it.open_begin - it.begin, it.end - it.open_end) >= it.size / 4 * 3;
}

/// Puts the block at `user`, with canaries up to the pages' ends.
inline void set_block(span& it, address user, std::size_t size) {
  it.minus_first = 0 - user;
  it.size = size;
  it.lead = user % page_size();
  it.tail = round_up(user + size + least_tail(it.store), page_size()) - user - size;
}

inline void fit_pages_to_block(span& it) {
  it.open_begin = it.first() - it.lead;
  it.open_end = it.first() + it.size + it.tail;
  it.touched = larger(it.touched, open_size(it));
}

inline void count_zone_bytes(process_state& state, span& it, std::size_t now) {
  __atomic_fetch_add(&state.zones.zone_bytes, now - it.zone_bytes, __ATOMIC_RELAXED);
  it.zone_bytes = now;
}

/// The most that closed zones add to the resident size of a block.
inline std::size_t page_overhead(std::size_t alignment) {
  return larger(alignment, page_size()) + page_size();
}

/// For a block between closed zones. `change` is 1 or -1. The stack and the library that have made
/// the block each have a count.
inline void count_closed(process_state& state, const block& it, int change) {
  if (it.store != backing::closed_zones) return;
  __atomic_fetch_add(&state.zones.closed_overhead,
                     static_cast<std::size_t>(change) * page_overhead(it.alignment),
                     __ATOMIC_RELAXED);
  if (stored_stack* stack = state.stacks.find(it.stack())) {
    __atomic_fetch_add(&stack->count, change, __ATOMIC_RELAXED);
    __atomic_fetch_add(&state.zones.of_library[load(stack->group)], change, __ATOMIC_RELAXED);
  }
}

/// `ulimit -v`, which counts zones too.
inline std::size_t read_address_limit(process_state& state) {
  const std::size_t limit = soft_limit(RLIMIT_AS);
  store(state.zones.address_limit, limit);
  return limit;
}

inline std::size_t mapping_limit() {
  char digits[24] = {};
  const file source{"/proc/sys/vm/max_map_count"};
  if (!source.is_open() || source.read(digits, sizeof digits - 1) <= 0) return 65530;
  text rest{digits};
  return take_number(rest);
}

/// A block takes up to three mappings. The last eighth of what the kernel allows stays free.
[[gnu::noinline, gnu::cold]] inline void count_mappings(zone_budget& budget, std::size_t blocks) {
  store(budget.counted_at, blocks);
  constexpr std::size_t room = 8192;
  arena memory;  // the stack may be a coroutine's
  auto* buffer = static_cast<char*>(memory.allocate(room));
  const file source{"/proc/self/maps"};
  std::size_t used = mapping_limit() / 8;
  for (long got = 0;
       buffer != nullptr && source.is_open() && (got = source.read(buffer, room)) > 0;) {
    for (const char letter : text{buffer, static_cast<std::size_t>(got)})
      used += letter == '\n' ? 1 : 0;
  }
  const std::size_t left = mapping_limit() - smaller(used, mapping_limit());
  store(budget.most_blocks, smaller(load(budget.most_blocks), blocks + left / 3));
}

/// How many blocks may have zones. The program's own mappings are counted now and then.
inline std::size_t most_blocks(zone_budget& budget) {
  const std::size_t blocks = load(budget.blocks);
  const std::size_t last = load(budget.counted_at);
  if (blocks >= last + smaller(last + 256, 2048)) count_mappings(budget, blocks);
  return load(budget.most_blocks);
}

/// The width of each zone. It is a page if `ulimit -v` leaves no room for more, or it is to be
/// `narrow`; but the whole is never shorter than a granule of the page map.
inline std::size_t zone_width(process_state& state, std::size_t size, bool is_narrow) {
  const std::size_t page = page_size();
  const std::size_t least = round_up((least_array - smaller(size, least_array - 2)) / 2 + 1, page);
  const std::size_t wide = larger(least, round_up(size + size / 2, page));
  const bool fits = load(state.zones.zone_bytes) + 3 * wide <= read_address_limit(state) / 32;
  return fits && !is_narrow ? wide : least;
}

/// A block ends as near to its rear zone as `placed_by`, a power of two, allows. Null if the kernel
/// refuses.
[[gnu::noinline]] inline span* map_array(process_state& state, backing store, std::size_t size,
                                         std::size_t alignment, std::size_t placed_by,
                                         page_kind kind = page_kind::ordinary) {
  const std::size_t page = page_size();
  const std::size_t body =
      round_up(size + least_tail(store), page) + (placed_by > page ? placed_by : 0);
  span made = span_for_one(store);
  for (const bool is_narrow : {false, true}) {
    const std::size_t zone = zone_width(state, size, is_narrow);
    // A later array that is larger takes its pages from the front.
    const std::size_t room = zone > size ? round_up(size / 2, page) : 0;
    made.begin = map_visibly(room + body + 2 * zone, zone_access(store));
    made.end = made.begin + room + body + 2 * zone;
    set_block(made, (made.end - zone - least_tail(store) - size) & ~(placed_by - 1), size);
    if (made.begin != 0) break;
  }
  if (made.begin == 0) return nullptr;
  made.alignment = alignment;
  made.is_own_mapping = size >= load(state.zones.mmap_threshold);
  fit_pages_to_block(made);
  advise_kind(made.begin, made.end - made.begin, kind);
  span* added = protect_pages(made.open_begin, open_size(made), read_and_write)
                    ? add_span(state, made)
                    : nullptr;
  if (added == nullptr) {
    unmap_visibly(made.begin, made.end - made.begin);
    return nullptr;
  }
  __atomic_fetch_add(&state.zones.blocks, 1, __ATOMIC_RELAXED);
  count_zone_bytes(state, *added, made.end - made.begin - open_size(made));
  return added;
}

/// No lock may be held: a cache hears of this, and may allocate.
[[gnu::noinline]] inline void unmap_array(process_state& state, span& it) {
  const address begin = it.begin;
  const address end = it.end;
  count_closed(state, block_in(it, 0), -1);
  count_zone_bytes(state, it, 0);
  __atomic_fetch_sub(&state.zones.blocks, 1, __ATOMIC_RELAXED);
  remove_span(state, it);
  unmap_visibly(begin, end - begin);
}

/// For a block that a system call may overrun. At a closed zone that would leave no trace.
inline void ensure_rear_canary(const block& it) {
  if (it.store != backing::closed_zones) return;
  span& home = *it.home;
  const std::size_t page = page_size();
  if (it.tail != 0 || home.open_end + 2 * page > home.end ||
      !protect_pages(home.open_end, page, read_and_write))
    return;
  fill(it.end(), page, canary_of(it.user));
  store(home.open_end, home.open_end + page);
  store(home.tail, page);
}

/// Lets a program that is to go on complete its access, and those that follow it.
inline bool open_zone(span& it, address where) {
  it.is_spoiled = true;
  const address begin = where < it.open_begin ? it.begin : it.open_begin;
  const address end = where < it.open_end ? it.open_end : it.end;
  return protect_pages(begin, end - begin, read_and_write) ||
         protect_pages(where & ~(page_size() - 1), page_size(), read_and_write);
}

HOOKCHECK_DETAIL_GUARD_END
