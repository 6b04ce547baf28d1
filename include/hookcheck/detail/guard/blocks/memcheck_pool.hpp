// Where blocks come from under Memcheck. It would describe a block within a block of `malloc` as
// the outer one, with the wrong size and no free stack, so these are cut from plain mappings.
#pragma once

#include "../locks.hpp"
#include "../watch/pages.hpp"
#include "annotations.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline constexpr std::size_t largest_piece = std::size_t{1} << 17;

/// With room behind the canary, so that a longer overrun is still laid at the right block's door.
inline std::size_t piece_size(const block& it) {
  const std::size_t needed = wide_header_size + it.alignment + it.size + 64;
  return needed > largest_piece ? round_up(needed, page_size())
                                : std::size_t{1} << (64 - __builtin_clzl(needed - 1));
}

inline address map_inaccessible(std::size_t size) {
  const address pages = map_visibly(size);
  if (pages != 0) annotate::mark_inaccessible(pointer_at<void>(pages), size);
  return pages;
}

[[gnu::noinline, gnu::cold]] inline void add_piece(process_state& state, address piece,
                                                   std::size_t size) {
  const lock_guard pool{state, state.pool.lock};
  const private_access access;
  address& first = state.pool.unused[__builtin_ctzl(size)];
  poke(piece, first);
  store(first, piece);
}

/// Inaccessible memory, or 0.
[[gnu::noinline, gnu::cold]] inline address take_piece(process_state& state, std::size_t size) {
  if (size > largest_piece) return map_inaccessible(size);
  {
    const lock_guard pool{state, state.pool.lock};
    const private_access access;
    address& first = state.pool.unused[__builtin_ctzl(size)];
    if (const address piece = first) {
      first = peek(piece);
      return piece;
    }
  }
  const address slab = map_inaccessible(largest_piece);
  for (std::size_t at = largest_piece - size; slab != 0 && at != 0; at -= size)
    add_piece(state, slab + at, size);
  return slab;
}

[[gnu::noinline, gnu::cold]] inline void return_piece(process_state& state, const block& it) {
  const std::size_t size = piece_size(it);
  if (size > largest_piece) return unmap_visibly(it.base, size);
  // Asking the kernel about a word has made it accessible.
  annotate::mark_inaccessible(pointer_at<void>(it.base), size);
  add_piece(state, it.base, size);
}

HOOKCHECK_DETAIL_GUARD_END
