// What the guard does at each annotation of a pool.
#pragma once

#include "../../sys/pool_listener.hpp"
#include "../blocks/foreign.hpp"
#include "../thread_records.hpp"
#include "gaps.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// Null if the pool is not known, or if the piece is not within it.
inline declared_pool* pool_for(process_state& state, address begin, address piece,
                               std::size_t size) {
  declared_pool* pool = last_up_to(state.declared.all, begin);
  const bool fits = pool != nullptr && pool->begin == begin && pool->holds(piece, size);
  return fits && !is_abandoned(state, *pool) ? pool : nullptr;
}

inline void create_pool(process_state& state, address begin, std::size_t size, std::size_t gap) {
  const bool is_in_frame = state.spans.find(begin) == nullptr && is_on_stack(begin);
  const list_guard held{state, state.pool.lock};
  forget_pools(state, begin, begin + size);
  declared_pool* outer = pool_around(state, begin);
  while (outer != nullptr && (!outer->holds(begin, size) || is_abandoned(state, *outer))) {
    forget_pools(state, outer->begin, outer->end());
    outer = pool_around(state, begin);
  }
  declared_pool* added = new_node(state, state.declared.unused_pools);
  if (added == nullptr) return;
  const block holder = block_near(state, begin);
  *added = {nullptr,
            nullptr,
            begin,
            size,
            gap,
            nullptr,
            outer,
            holder.user,
            identity_in(holder.seen),
            is_in_frame,
            load(state.process)};
  insert(state.declared.all, *added);
}

/// Forgets the pieces that the new one replaces: freed ones, and those of a pool that was reset.
inline void clear_room(process_state& state, declared_pool& pool, address begin, address end) {
  const address first = begin - smaller(pool.gap, begin - pool.begin);
  const address last = end - 1 + smaller(pool.gap, pool.end() - end);
  for (pool_piece* each = last_up_to(pool.pieces, last); each != nullptr && each->end() > first;) {
    const address before = each->begin - 1;
    if (!each->is_live() || (each->begin < end && each->end() > begin))
      delete_node(pool.pieces, *each, state.declared.unused_pieces);
    each = last_up_to(pool.pieces, before);
  }
  forget_pools(state, begin, end, &pool);
}

/// A canary never lies in another piece, whatever gap was declared.
inline void add_piece(process_state& state, declared_pool& pool, address begin, std::size_t size,
                      stack_id stack) {
  const address end = begin + size;
  pool_piece* added = new_node(state, state.declared.unused_pieces);
  if (added == nullptr) return forget_pools(state, pool.begin, pool.end());
  const auto width = [&](std::size_t room) {
    return static_cast<std::uint16_t>(smaller(room, smaller(pool.gap, widest_gap_canary)));
  };
  pool_piece* lower = last_up_to(pool.pieces, begin);
  pool_piece* upper = first_from(pool.pieces, end);
  std::uint16_t lead = width(begin - (lower == nullptr ? pool.begin : lower->end()));
  std::uint16_t tail = width((upper == nullptr ? pool.end() : upper->begin) - end);
  if (lower != nullptr && lower->tail > lead) lower->tail = lead;
  if (upper != nullptr && upper->lead > tail) upper->lead = tail;
  if (!is_open_gap(pool, begin - lead, lead)) lead = 0;
  if (!is_open_gap(pool, end, tail)) tail = 0;
  fill(begin - lead, lead, gap_canary);
  fill(end, tail, gap_canary);
  *added = {
      nullptr, nullptr, begin, size, state_field.of(block_state::live) | stack_field.of(stack),
      0,       lead,    tail};
  insert(pool.pieces, *added);
}

/// One annotation of a piece, or the end of a pool.
struct pool_call {
  pool_event event;
  address pool;
  address piece;
  std::size_t size;
  stack_id stack;
};

enum class pool_step : unsigned char { done, was_lent, damage, bad_free };

inline pool_step free_piece(process_state& state, declared_pool& pool, const pool_call& call,
                            evidence& found) {
  pool_piece* piece = last_up_to(pool.pieces, call.piece);
  if (piece == nullptr || call.piece >= piece->end() ||
      (piece->begin != call.piece && !piece->is_live())) {
    found = evidence_of(violation_kind::invalid_free, unknown_block(call.piece), call.piece);
    found.it.store = backing::pool;
    return pool_step::bad_free;
  }
  if (piece->begin != call.piece || !piece->is_live()) {
    found =
        evidence_of(piece->is_live() ? violation_kind::invalid_free : violation_kind::double_free,
                    block_of(*piece), call.piece);
    found.freed_stack = piece->freed_stack;
    found.freed_at = site_of(state, piece->freed_stack);
    return pool_step::bad_free;
  }
  if (find_damage_around(pool, piece->begin, piece->end(), found)) return pool_step::damage;
  found.it = block_of(*piece);
  change_state(found.it, block_state::quarantined);
  piece->freed_stack = call.stack;
  forget_pools(state, piece->begin, piece->end(), &pool);
  return lent_field.in(found.it.seen) != 0 ? pool_step::was_lent : pool_step::done;
}

/// Does what the call asks, unless it first finds damage that it would wipe out.
inline pool_step try_call(process_state& state, const pool_call& call, evidence& found) {
  const list_guard held{state, state.pool.lock};
  declared_pool* pool = pool_for(state, call.pool, call.piece, call.size);
  if (pool == nullptr) return pool_step::done;
  if (call.event == pool_event::freed) return free_piece(state, *pool, call, found);
  if (call.event == pool_event::allocated) {
    // A pool that was reset may have put anything beside the pieces that this one replaces.
    clear_room(state, *pool, call.piece, call.piece + call.size);
    if (find_gap_damage(*pool, last_up_to(pool->pieces, call.piece),
                        first_from(pool->pieces, call.piece), found))
      return pool_step::damage;
    add_piece(state, *pool, call.piece, call.size, call.stack);
    return pool_step::done;
  }
  const auto take_first = [&](const evidence& first) {
    found = first;
    return false;
  };
  if (!find_pool_damage(state, *pool, take_first)) return pool_step::damage;
  forget_pools(state, pool->begin, pool->end());
  return pool_step::done;
}

/// The `pool_listener`. A piece of no bytes may share its address with another, and is passed over.
[[gnu::noinline]] inline void hear_pool(pool_event event, address pool, address part,
                                        std::size_t size, address site) {
  process_state* state = load(anchor);
  if (state == nullptr || size == 0) return;
  const errno_keeper keeper;
  if (event == pool_event::created) return create_pool(*state, pool, size, part);
  const bool is_end = event == pool_event::destroyed;
  thread_record* mine = record_of(*state, own_slot());
  const pool_call call{event, pool, is_end ? pool : part, is_end ? 0 : size,
                       mine == nullptr ? 0 : stack_at(*mine, site)};
  for (pool_step step = pool_step::damage; step == pool_step::damage;) {
    evidence found;
    step = try_call(*state, call, found);
    found.when = checkpoint::pool_call;
    found.found_at = site;
    if (step == pool_step::was_lent)
      state->borrower->take_back(found.it, {heap_api::wrapper}, found.when, site);
    if (step == pool_step::damage || step == pool_step::bad_free) report(*state, found);
  }
}

/// Null except in the object that has made the state. The note in ../startup.hpp points to it.
[[gnu::used]] inline pool_listener* pool_anchor __asm__(HOOKCHECK_DETAIL_ANCHOR("pools")) = nullptr;

HOOKCHECK_DETAIL_COLD_GUARD_END
