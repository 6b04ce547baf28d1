// The pools that a program has declared, and the pieces that it has cut from them. The lock of the
// `span_pool` must be held for all of it, which `stop_the_world` does too.
#pragma once

#include "../blocks/address_tree.hpp"
#include "../blocks/checks.hpp"
#include "../blocks/spans.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// One that is freed stays until another takes its place, so that a second free is known.
struct pool_piece {
  pool_piece* below;
  pool_piece* above;
  address begin;
  std::size_t size;
  record seen;  ///< its state, its stack, and whether it is lent
  stack_id freed_stack;
  std::uint16_t lead;  ///< how much of each gap is a canary
  std::uint16_t tail;

  address end() const { return begin + size; }
  bool is_live() const { return guarded::is_live(state_in(load(seen))); }
};

struct declared_pool {
  declared_pool* below;
  declared_pool* above;
  address begin;
  std::size_t size;
  std::size_t gap;
  pool_piece* pieces;
  declared_pool*
      outer;  ///< from which it was cut itself, or null; not in the tree if it has this `begin`
  address holder;  ///< the guarded block that it lies in, or 0
  record holders_record;
  bool is_on_stack;
  bool has_unknown_pieces;  ///< it has handed out one that is empty, or not within its bytes
  long process;

  address end() const { return begin + size; }
  declared_pool* hidden() const {
    return outer != nullptr && outer->begin == begin ? outer : nullptr;
  }
  bool holds(address first, std::size_t bytes) const {
    return first >= begin && first <= end() && bytes <= end() - first;
  }
};

/// Null if memory is exhausted.
template <class Node>
Node* new_node(process_state& state, Node*& unused) {
  if (unused == nullptr) return pointer_at<Node>(cut_from_pool(state.pool, sizeof(Node)));
  Node* taken = unused;
  unused = taken->below;
  return taken;
}

template <class Node>
void delete_node(Node*& root, Node& gone, Node*& unused) {
  erase(root, gone);
  gone.below = unused;
  unused = &gone;
}

inline void forget_pieces(process_state& state, declared_pool& pool) {
  while (pool.pieces != nullptr)
    delete_node(pool.pieces, *pool.pieces, state.declared.unused_pieces);
}

/// Calls `visit(pool)` for each that begins within the range, the inner ones first, while that
/// returns true. It leaves out `spared`, and those at its address from which it was cut.
template <class Visit>
void for_each_pool(const process_state& state, address begin, address end,
                   const declared_pool* spared, Visit visit) {
  for (declared_pool* each = last_up_to(state.declared.all, end - 1);
       each != nullptr && each->begin >= begin;) {
    const address before = each->begin - 1;
    for (declared_pool* next = nullptr; each != nullptr && each != spared; each = next) {
      next = each->hidden();
      if (!visit(*each)) return;
    }
    each = last_up_to(state.declared.all, before);
  }
}

/// It must be the innermost at its address. Those that were cut from it go too.
inline void forget_pool(process_state& state, declared_pool& pool) {
  const auto forget = [&](declared_pool& each) {
    declared_pool* hidden = each.hidden();
    forget_pieces(state, each);
    delete_node(state.declared.all, each, state.declared.unused_pools);
    if (hidden != nullptr) insert(state.declared.all, *hidden);
    return true;
  };
  for_each_pool(state, pool.begin + 1, pool.end(), nullptr, forget);
  forget(pool);
}

inline void forget_pools(process_state& state, address begin, address end,
                         const declared_pool* spared) {
  for_each_pool(state, begin, end, spared, [&](declared_pool& each) {
    forget_pool(state, each);
    return true;
  });
}

/// The innermost that has the byte, or null.
inline declared_pool* pool_around(const process_state& state, address where) {
  declared_pool* found = last_up_to(state.declared.all, where);
  while (found != nullptr && where >= found->end()) found = found->outer;
  return found;
}

/// What tells a block from the next one at its address.
inline record identity_in(record seen) {
  return seen & (stack_field.mask() | ordinal_field.mask());
}

/// Whether the program has freed the pool's memory and not said so.
inline bool is_abandoned(const process_state& state, const declared_pool& pool) {
  if (pool.holder == 0) return false;
  const block holder = block_near(state, pool.holder);
  return !is_live(holder.state()) || identity_in(holder.seen) != pool.holders_record;
}

inline block block_of(pool_piece& piece) {
  const std::size_t alignment = smaller(piece.begin & (0 - piece.begin), least_alignment);
  return {piece.begin,      piece.size,  alignment, piece.lead,   piece.tail,
          load(piece.seen), &piece.seen, nullptr,   backing::pool};
}

/// Adds where the piece was freed.
inline void add_free_of_piece(const process_state& state, evidence& found) {
  const declared_pool* pool = pool_around(state, found.it.user);
  const pool_piece* piece = pool == nullptr ? nullptr : last_up_to(pool->pieces, found.it.user);
  if (piece == nullptr) return;
  found.freed_stack = piece->freed_stack;
  found.freed_at = site_of(state, piece->freed_stack);
}

inline bool has_pools(const process_state& state) { return load(state.declared.all) != nullptr; }

/// The piece that has the byte, or in whose gap it is. Its `user` is 0 if there is none, or if the
/// bytes from `first` to `end` that are asked about are the whole pool.
inline block piece_near(const process_state& state, address where, address first, address end) {
  const declared_pool* pool = pool_around(state, where);
  if (pool == nullptr || is_abandoned(state, *pool) || (first <= pool->begin && end >= pool->end()))
    return {};
  pool_piece* lower = last_up_to(pool->pieces, where);
  if (lower != nullptr && where < lower->end()) return block_of(*lower);
  pool_piece* upper = first_from(pool->pieces, where);
  if (lower != nullptr && (!lower->is_live() || where - lower->end() >= pool->gap)) lower = nullptr;
  if (upper != nullptr && (!upper->is_live() || upper->begin - where > pool->gap)) upper = nullptr;
  if (lower != nullptr && (upper == nullptr || where - lower->end() < upper->begin - where))
    return block_of(*lower);
  return upper == nullptr ? block{} : block_of(*upper);
}

HOOKCHECK_DETAIL_GUARD_END
