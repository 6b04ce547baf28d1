// A block, and the span of memory that it lies in. A span is either a slab of equal slots, or has
// one block alone:
//
//   begin   first                                                      end
//   | slot 0 ........ | slot 1 ........ | ...            | sentinel |
//   | zone ...... | canary | array ................ | canary | zone ...... |
//
// The span's descriptor and the records of its blocks lie in mappings of the guard's own.
#pragma once

#include "record.hpp"
#include "size_classes.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline constexpr std::size_t greatest_alignment = std::size_t{1} << 31;
inline constexpr std::size_t greatest_size = (std::size_t{1} << 47) - 1;

enum class backing : unsigned char {
  slab,
  heap,          ///< alone, in memory from the underlying allocator
  pool,          ///< cut by the program from a pool of its own; it has no span
  zones,         ///< alone, between pages that can be read and not written
  closed_zones,  ///< alone, between pages that cannot be touched
};

constexpr bool has_zones(backing store) { return store >= backing::zones; }

struct span;

struct span_links {
  span* next;
  span* previous;
};

/// Its records follow it. Those of a slab are followed by a bit for each free slot.
struct span {
  /// The first block's address, negated: a leak checker must find no pointer to a block here.
  address minus_first;
  std::uint32_t stride;
  std::uint32_t reciprocal;  ///< of the stride, times 2^32
  std::uint32_t slots;
  backing store;
  unsigned char size_class;  ///< `class_count` for a block alone
  unsigned char arena;
  unsigned char small_steps;  ///< how often in a row the block alone was resized by little
  address begin;
  address end;
  span_links in_process;

  // Of a slab.
  span_links in_arena;  ///< while it has free slots
  std::uint32_t free_slots;

  // Of a block alone.
  bool is_spoiled;      ///< its pages are not fit for another block
  bool is_own_mapping;  ///< glibc would unmap it at its `free`
  std::size_t size;
  std::size_t alignment;
  std::size_t lead;
  std::size_t tail;
  address open_begin;  ///< between the zones
  address open_end;
  std::size_t touched;     ///< the most that was ever open
  std::size_t zone_bytes;  ///< as the budget has counted them

  address first() const { return 0 - minus_first; }
  record* records() { return pointer_at<record>(address_of(this + 1)); }
  word* free_bits() { return records() + slots; }
};

/// What is known of one block at one moment. It may outlive its span.
struct block {
  address user;
  std::size_t size;
  std::size_t alignment;  ///< 0 if little but `user` is known
  std::size_t lead;       ///< the length of the canary in front
  std::size_t tail;       ///< and of the one behind
  record seen;
  record* cell;
  span* home;
  backing store;

  address end() const { return user + size; }
  block_state state() const { return state_in(seen); }
  heap_api api() const { return static_cast<heap_api>(api_field.in(seen)); }
  stack_id stack() const { return static_cast<stack_id>(stack_field.in(seen)); }
  std::size_t slot() const { return static_cast<std::size_t>(cell - home->records()); }
};

inline block unknown_block(address user) {
  block it{};
  it.user = user;
  return it;
}

inline bool has_headroom(const span& home, std::size_t size, std::size_t alignment) {
  return class_of(room_for(size, alignment)) < home.size_class;
}

/// Whether its slot is larger than it needs, so that it may grow where it is.
inline bool has_headroom(const block& it) { return has_headroom(*it.home, it.size, it.alignment); }

/// The block that the record `seen` stands for in that slot.
[[gnu::always_inline]] inline block read_block(span& home, std::size_t slot, record seen) {
  const address start = home.first() + slot * home.stride;
  record* const cell = home.records() + slot;
  if (home.store != backing::slab)
    return {start, home.size, home.alignment, home.lead, home.tail, seen, cell, &home, home.store};
  const slot_shape shape = shape_of(home.size_class);
  const std::size_t alignment = larger(least_alignment, std::size_t{8} << alignment_field.in(seen));
  const address user = round_up(start, alignment);
  const std::size_t size = size_field.in(seen);
  std::size_t tail = (start + shape.capacity + shape.tail - user - size) & ~std::size_t{7};
  // Each small step of a block that grows has to renew its canary.
  if (tail > 64 && alignment < least_page && has_headroom(home, size, alignment)) tail = 64;
  return {user, size, alignment, shape.lead + user - start, tail, seen, cell, &home, backing::slab};
}

/// The same out of line, which is cheaper to compile.
[[gnu::noinline]] inline block block_as_seen(span& home, std::size_t slot, record seen) {
  return read_block(home, slot, seen);
}

/// The slot whose block or canaries have that byte of the span, or the nearest.
inline std::size_t slot_near(const span& home, address where) {
  if (home.store != backing::slab) return 0;
  const address start = home.first() - shape_of(home.size_class).lead;
  const auto offset = static_cast<std::uint32_t>(larger(where, start) - start);
  return smaller(offset / home.stride, home.slots - 1);
}

inline block block_in(span& home, std::size_t slot) {
  return block_as_seen(home, slot, load(home.records()[slot]));
}

[[gnu::noinline]] inline void change_state(const block& it, block_state now) {
  store(*it.cell, state_field.set(load(*it.cell), now));
}

inline constexpr word scatter = 0x9e3779b97f4a7c15;

/// Every byte is odd and within 0x85..0x9f: never zero, ASCII or a usual fill value. The rest
/// depends on the address, so that a copy which overruns two blocks at once is noticed.
constexpr word canary_of(address user) {
  return (__builtin_bswap64(user * scatter) & 0x1a1a1a1a1a1a1a1a) | 0x8585858585858585;
}

inline void write_canaries(const block& it) {
  fill(it.user - it.lead, it.lead, canary_of(it.user));
  fill(it.end(), it.tail, canary_of(it.user));
}

HOOKCHECK_DETAIL_GUARD_END
