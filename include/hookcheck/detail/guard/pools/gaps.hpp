// The canaries in the gaps of a pool. The lock of the `span_pool` must be held.
#pragma once

#include "../report/evidence.hpp"
#include "records.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// Two pieces may share a gap, and two processes a pool, so every byte is the same.
inline constexpr word gap_canary = 0x9b9b9b9b9b9b9b9b;
inline constexpr std::size_t widest_gap_canary = 1024;

/// A pool may be a device's memory, or have pages that it has closed or not yet opened.
inline bool is_open_gap(const declared_pool& pool, address begin, std::size_t size) {
  if (size == 0 || (pool.holder != 0 && pool.gap < least_page)) return true;
  const address last = begin + size - 1;
  return can_write_byte(begin) && (begin / least_page == last / least_page || can_write_byte(last));
}

inline bool is_damaged_gap(const declared_pool& pool, address begin, std::size_t size) {
  return is_open_gap(pool, begin, size) && !is_filled(begin, size, gap_canary);
}

inline bool has_damaged_lead(const declared_pool& pool, const pool_piece* it) {
  return it != nullptr && it->is_live() && is_damaged_gap(pool, it->begin - it->lead, it->lead);
}

inline bool has_damaged_tail(const declared_pool& pool, const pool_piece* it) {
  return it != nullptr && it->is_live() && is_damaged_gap(pool, it->end(), it->tail);
}

inline bool is_gap_canary(address where) { return peek_byte(where) == byte_of(gap_canary, 0); }

/// For a gap that both pieces have: the damage is the one's whose edge it is nearer to.
inline bool is_from_lower(const pool_piece& lower, const pool_piece& upper) {
  for (std::size_t step = 0; step < smaller(lower.tail, upper.lead); ++step) {
    if (!is_gap_canary(lower.end() + step)) return true;
    if (!is_gap_canary(upper.begin - 1 - step)) return false;
  }
  return true;
}

/// Whether the canaries between two neighbours are damaged, of which either may be null. If so, it
/// fills `found` and renews them, so that the damage is named once.
[[gnu::noinline]] inline bool find_gap_damage(const declared_pool& pool, pool_piece* lower,
                                              pool_piece* upper, evidence& found) {
  bool is_over = has_damaged_tail(pool, lower);
  const bool is_under = has_damaged_lead(pool, upper);
  if (!is_over && !is_under) return false;
  const bool is_shared =
      is_over && is_under && lower->end() + lower->tail >= upper->begin - upper->lead;
  if (is_shared) is_over = is_from_lower(*lower, *upper);
  const block it = block_of(is_over ? *lower : *upper);
  const address begin = is_over ? it.end() : it.user - it.lead;
  const std::size_t size = is_over ? it.tail : it.lead;
  found = evidence_of(is_over ? violation_kind::overflow : violation_kind::underflow, it, begin);
  note_damage(found, begin, size, gap_canary);
  found.damage.may_go_on = !is_gap_canary(is_over ? begin + size - 1 : begin);
  if (is_over || is_shared) fill(lower->end(), lower->tail, gap_canary);
  if (!is_over || is_shared) fill(upper->begin - upper->lead, upper->lead, gap_canary);
  return true;
}

/// The same for the gaps on both sides of the range, or of the piece that has just that range.
inline bool find_damage_around(const declared_pool& pool, address begin, address end,
                               evidence& found) {
  return find_gap_damage(pool, last_up_to(pool.pieces, begin - 1), first_from(pool.pieces, begin),
                         found) ||
         find_gap_damage(pool, last_up_to(pool.pieces, end - 1), first_from(pool.pieces, end),
                         found);
}

/// Not so if the program has cleared the whole pool, or has unmapped it and mapped other memory.
inline bool has_any_canary(const declared_pool& pool) {
  bool has_lead = false;
  for (const pool_piece* each = first_from(pool.pieces, 0); each != nullptr;
       each = first_from(pool.pieces, each->end())) {
    if (!each->is_live()) continue;
    has_lead = has_lead || each->lead != 0;
    for (const address where : {each->lead == 0 ? 0 : each->begin - each->lead,
                                each->tail == 0 ? 0 : each->end() + each->tail - 1}) {
      if (where != 0 && can_read_byte(where) && is_gap_canary(where)) return true;
    }
  }
  // With no canary in front of any piece, an overflow may have taken all that there were.
  return !has_lead && pool.holder != 0;
}

/// For a pool that is being reset: whether it has first cleared the bytes that it had used.
inline bool looks_cleared(const declared_pool& pool) {
  const pool_piece* first = first_from(pool.pieces, 0);
  while (first != nullptr && !first->is_live()) first = first_from(pool.pieces, first->end());
  if (first == nullptr || first->lead == 0 ||
      !is_open_gap(pool, first->begin - first->lead, first->lead))
    return false;
  const unsigned char value = peek_byte(first->begin - 1);
  return !is_gap_canary(first->begin - 1) && can_read_byte(first->end() - 1) &&
         peek_byte(first->end() - 1) == value &&
         is_filled(first->begin - first->lead, first->lead, value * word{0x0101010101010101});
}

/// Calls `visit(evidence)` for each damaged gap, while that returns true. Returns the last answer.
template <class Visit>
bool find_pool_damage(const process_state& state, const declared_pool& pool, Visit visit) {
  if (pool.gap == 0 || is_abandoned(state, pool) || !has_any_canary(pool)) return true;
  for (pool_piece* lower = nullptr;;) {
    pool_piece* upper = first_from(pool.pieces, lower == nullptr ? 0 : lower->end());
    for (evidence found; find_gap_damage(pool, lower, upper, found);) {
      if (!visit(found)) return false;
    }
    if (upper == nullptr) return true;
    lower = upper;
  }
}

/// Whether its memory can be trusted with no word from the program. A frame may have returned, and
/// a child of `fork` may share a mapping.
inline bool is_lasting(const process_state& state, const declared_pool& pool) {
  return pool.holder != 0 || (!pool.is_on_stack && pool.process == load(state.process));
}

/// The same for all pools.
template <class Visit>
void find_damage_in_pools(const process_state& state, Visit visit) {
  for_each_pool(state, 0, ~address{0}, nullptr, [&](const declared_pool& each) {
    return !is_lasting(state, each) || find_pool_damage(state, each, visit);
  });
}

HOOKCHECK_DETAIL_COLD_GUARD_END
