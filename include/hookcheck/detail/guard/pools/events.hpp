// What the guard does at each annotation of a pool. Each step holds the lock of the `span_pool`. If
// it finds damage that it would wipe out, it does nothing, and is tried again after the report.
#pragma once

#include "../../sys/pool_listener.hpp"
#include "../blocks/foreign.hpp"
#include "../thread_records.hpp"
#include "gaps.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

struct pool_call {
  pool_event event;
  address pool;
  address part;  ///< a piece, or the gap of a pool that is created
  std::size_t size;
  stack_id stack;
  bool is_on_stack;
};

enum class pool_step : unsigned char { done, was_lent, damage, bad_free };

/// Null if the pool is not known. One that was cut from the start of another has that one's
/// address, so the piece or the size tells which is meant.
inline declared_pool* pool_for(const process_state& state, const pool_call& call) {
  declared_pool* pool = last_up_to(state.declared.all, call.pool);
  if (pool == nullptr || pool->begin != call.pool) return nullptr;
  const auto is_for_outer = [&] {
    if (call.event == pool_event::destroyed) return call.size > pool->size;
    const pool_piece* own = last_up_to(pool->pieces, call.pool);
    const bool takes_whole = call.event == pool_event::freed && call.part == call.pool &&
                             (own == nullptr || !own->is_live()) &&
                             (call.size == 0 || call.size >= pool->size);
    return takes_whole || !pool->holds(call.part, larger(call.size, 1));
  };
  while (pool->hidden() != nullptr && is_for_outer()) pool = pool->outer;
  return is_abandoned(state, *pool) ? nullptr : pool;
}

inline bool find_first_damage(const process_state& state, const declared_pool& pool,
                              evidence& found) {
  return !find_pool_damage(state, pool, [&](const evidence& first) {
    found = first;
    return false;
  });
}

/// Forgets the pools that begin within the range, and returns true, unless one has damage.
inline bool end_pools(process_state& state, address begin, address end, const declared_pool* spared,
                      evidence& found) {
  bool has_damage = false;
  for_each_pool(state, begin, end, spared, [&](const declared_pool& each) {
    has_damage =
        is_lasting(state, each) && !looks_cleared(each) && find_first_damage(state, each, found);
    return !has_damage;
  });
  if (!has_damage) forget_pools(state, begin, end, spared);
  return !has_damage;
}

/// The pool from which a new one is cut, or null. At the same address that takes a piece which has
/// all of the new one, since a pool may also be made anew in its own place.
inline declared_pool* outer_pool_for(const process_state& state, address begin, std::size_t size) {
  declared_pool* pool = pool_around(state, begin);
  for (; pool != nullptr; pool = pool->outer) {
    const pool_piece* piece = last_up_to(pool->pieces, begin);
    const bool is_cut =
        piece != nullptr && piece->is_live() && piece->end() >= begin + size && size < pool->size;
    if (pool->holds(begin, size) && !is_abandoned(state, *pool) && (pool->begin != begin || is_cut))
      break;
  }
  return pool;
}

inline pool_step create_pool(process_state& state, const pool_call& call, evidence& found) {
  declared_pool* outer = outer_pool_for(state, call.pool, call.size);
  // What else lies around its start is left over from earlier pools.
  address first = call.pool;
  for (const declared_pool* old = pool_around(state, call.pool); old != outer; old = old->outer)
    first = old->begin;
  if (!end_pools(state, first, call.pool + call.size, outer, found)) return pool_step::damage;
  declared_pool* added = new_node(state, state.declared.unused_pools);
  if (added == nullptr) return pool_step::done;
  const block holder = block_near(state, call.pool);
  *added = {nullptr,
            nullptr,
            call.pool,
            call.size,
            call.part,
            nullptr,
            outer,
            holder.user,
            identity_in(holder.seen),
            call.is_on_stack,
            false,
            load(state.process)};
  if (added->hidden() != nullptr) erase(state.declared.all, *outer);
  insert(state.declared.all, *added);
  return pool_step::done;
}

/// Forgets the pieces that a new one replaces: freed ones, and those of a pool that was reset.
/// Returns true, unless one has damage.
inline bool clear_room(process_state& state, declared_pool& pool, address begin, address end,
                       evidence& found) {
  const address first = begin - smaller(pool.gap, begin - pool.begin);
  const address last = end - 1 + smaller(pool.gap, pool.end() - end);
  for (pool_piece* each = last_up_to(pool.pieces, last); each != nullptr && each->end() > first;) {
    const address before = each->begin - 1;
    const bool is_reset = each->is_live() && each->begin < end && each->end() > begin;
    if (is_reset && looks_cleared(pool)) {
      forget_pieces(state, pool);
      break;
    }
    if (is_reset && find_damage_around(pool, each->begin, each->end(), found)) return false;
    if (is_reset || !each->is_live()) delete_node(pool.pieces, *each, state.declared.unused_pieces);
    each = last_up_to(pool.pieces, before);
  }
  return end_pools(state, begin, end, &pool, found);
}

/// A canary never lies in another piece, whatever gap was declared.
inline pool_step add_piece(process_state& state, declared_pool& pool, const pool_call& call,
                           evidence& found) {
  const address begin = call.part;
  const address end = begin + call.size;
  // An empty piece may share its address with another.
  if (call.size == 0 || !pool.holds(begin, call.size)) {
    pool.has_unknown_pieces = true;
    return pool_step::done;
  }
  if (!clear_room(state, pool, begin, end, found)) return pool_step::damage;
  pool_piece* lower = last_up_to(pool.pieces, begin);
  pool_piece* upper = first_from(pool.pieces, end);
  if (find_gap_damage(pool, lower, upper, found)) return pool_step::damage;
  pool_piece* added = new_node(state, state.declared.unused_pieces);
  if (added == nullptr) {
    pool.has_unknown_pieces = true;
    forget_pieces(state, pool);
    return pool_step::done;
  }
  const auto width = [&](std::size_t room) {
    return static_cast<std::uint16_t>(smaller(room, smaller(pool.gap, widest_gap_canary)));
  };
  std::uint16_t lead = width(begin - (lower == nullptr ? pool.begin : lower->end()));
  std::uint16_t tail = width((upper == nullptr ? pool.end() : upper->begin) - end);
  if (lower != nullptr && lower->tail > lead) lower->tail = lead;
  if (upper != nullptr && upper->lead > tail) upper->lead = tail;
  if (!is_open_gap(pool, begin - lead, lead)) lead = 0;
  if (!is_open_gap(pool, end, tail)) tail = 0;
  fill(begin - lead, lead, gap_canary);
  fill(end, tail, gap_canary);
  const record seen = state_field.of(block_state::live) | stack_field.of(call.stack);
  *added = {nullptr, nullptr, begin, call.size, seen, 0, lead, tail};
  insert(pool.pieces, *added);
  return pool_step::done;
}

/// `piece` is the one around the pointer, or null.
inline evidence bad_free_of(const process_state& state, pool_piece* piece, address pointer) {
  if (piece == nullptr || (piece->begin != pointer && !piece->is_live())) {
    block unknown = unknown_block(pointer);
    unknown.store = backing::pool;
    return evidence_of(violation_kind::invalid_free, unknown, pointer);
  }
  evidence found =
      evidence_of(piece->is_live() ? violation_kind::invalid_free : violation_kind::double_free,
                  block_of(*piece), pointer);
  found.freed_stack = piece->freed_stack;
  found.freed_at = site_of(state, piece->freed_stack);
  return found;
}

/// A pool need not know the size of what it takes back, and may then give 0.
inline pool_step free_piece(process_state& state, declared_pool& pool, const pool_call& call,
                            evidence& found) {
  pool_piece* piece = last_up_to(pool.pieces, call.part);
  if (piece != nullptr && call.part >= piece->end()) piece = nullptr;
  if (pool.has_unknown_pieces && (call.size == 0 || piece == nullptr || piece->begin != call.part))
    return pool_step::done;
  if (piece == nullptr || piece->begin != call.part || !piece->is_live()) {
    found = bad_free_of(state, piece, call.part);
    return pool_step::bad_free;
  }
  if (find_damage_around(pool, piece->begin, piece->end(), found) ||
      !end_pools(state, piece->begin, piece->end(), &pool, found))
    return pool_step::damage;
  found.it = block_of(*piece);
  change_state(found.it, block_state::quarantined);
  piece->freed_stack = call.stack;
  return lent_field.in(found.it.seen) != 0 ? pool_step::was_lent : pool_step::done;
}

inline pool_step try_call(process_state& state, const pool_call& call, evidence& found) {
  const list_guard held{state, state.pool.lock};
  if (call.event == pool_event::created) return create_pool(state, call, found);
  declared_pool* pool = pool_for(state, call);
  if (pool == nullptr) return pool_step::done;
  if (call.event == pool_event::allocated) return add_piece(state, *pool, call, found);
  if (call.event == pool_event::freed) return free_piece(state, *pool, call, found);
  return find_first_damage(state, *pool, found) ||
                 !end_pools(state, pool->begin, pool->end(), pool->outer, found)
             ? pool_step::damage
             : pool_step::done;
}

/// The `pool_listener`.
[[gnu::noinline]] inline void hear_pool(pool_event event, address pool, address part,
                                        std::size_t size, address site) {
  process_state* state = load(anchor);
  const bool is_new = event == pool_event::created;
  if (state == nullptr || (is_new && (size == 0 || pool == 0))) return;
  const errno_keeper keeper;
  thread_record* mine = record_of(*state, own_slot());
  const pool_call call{event,
                       pool,
                       part,
                       size,
                       mine == nullptr ? 0 : stack_at(*mine, site),
                       is_new && state->spans.find(pool) == nullptr && is_on_stack(pool)};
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
