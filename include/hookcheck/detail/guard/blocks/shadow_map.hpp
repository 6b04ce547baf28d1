// Which addresses are guarded blocks: one byte for every 32 bytes of address space, in a tree that
// is mapped as it is needed. Blocks are at least 32 bytes apart, so none shares its byte.
#pragma once

#include "block.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

enum class block_state : unsigned char {
  unknown,
  live,
  live_reported,  ///< damaged, and named once already
  quarantined,
  freed_reported,  ///< freed and damaged: it is never given back
  unreadable,      ///< in quarantine, with its pages closed
  released,        ///< given back to the allocator
};

using shadow_byte = unsigned char;

inline constexpr shadow_byte state_bits = 7;
inline constexpr shadow_byte compact_bit = 8;
/// The bits above these are the fast path's.
inline constexpr shadow_byte own_bits = 31;

/// A shadow byte covers two aligned addresses, so it also records which of them is meant.
constexpr shadow_byte shadow_for(address user, block_state now, bool is_compact) {
  return static_cast<shadow_byte>((user & 16) | (is_compact ? compact_bit : 0U) |
                                  static_cast<shadow_byte>(now));
}

constexpr block_state state_in(shadow_byte value) {
  return static_cast<block_state>(value & state_bits);
}

constexpr shadow_byte with_state(shadow_byte value, block_state now) {
  return static_cast<shadow_byte>((value & ~state_bits) | static_cast<shadow_byte>(now));
}

constexpr bool is_live(block_state now) {
  return now == block_state::live || now == block_state::live_reported;
}

/// Whether the block's memory is the guard's.
constexpr bool is_held(block_state now) {
  return now != block_state::unknown && now != block_state::released;
}

/// Valid while all zeros. It takes no lock, and never gives memory back.
class shadow_map {
 public:
  static constexpr address limit = address{1} << 48;
  static constexpr address leaf_span = address{1} << 24;

  /// Null if no block has ever begun near `user`.
  [[gnu::always_inline]] shadow_byte* find(address user) const {
    if ((user & ~(limit - least_alignment)) != 0) return nullptr;
    shadow_byte* leaf = leaf_at(user);
    return leaf == nullptr ? nullptr : leaf + user % leaf_span / 32;
  }

  /// Null if memory is exhausted.
  [[gnu::noinline]] shadow_byte* find_or_add(address user) {
    if (user >= limit) return nullptr;
    shadow_byte** branch = map_once(branches_[user / branch_span], fan * sizeof(shadow_byte*));
    if (branch != nullptr) map_once(branch[user / leaf_span % fan], leaf_span / 32);
    return find(user);
  }

  block_state state_of(address user) const { return state_in(byte_for(user)); }
  bool is_compact(address user) const { return (byte_for(user) & compact_bit) != 0; }

  /// For a block that is in the map.
  [[gnu::noinline]] void change(address user, block_state now) const {
    shadow_byte& shadow = *find(user);
    store(shadow, with_state(load(shadow), now));
  }

  /// The first live or quarantined block whose shadow byte is that of `from` or a later one, or 0.
  address next_block(address from) const {
    for (address at = from & ~address{31}; at < limit;) {
      const shadow_byte* leaf = leaf_at(at);
      if (leaf == nullptr) {
        at = round_up(at + 1, gap_at(at));
        continue;
      }
      for (const address end = round_up(at + 1, leaf_span); at != end; at += 32) {
        const shadow_byte* shadow = leaf + at % leaf_span / 32;
        if (at % 256 == 0 && are_eight_zero(shadow)) {
          at += 256 - 32;
        } else if (const shadow_byte value = load(*shadow); is_held(state_in(value))) {
          return at + (value & 16U);
        }
      }
    }
    return 0;
  }

  /// The last live or quarantined block at `from` or up to about `reach` bytes before it, or 0.
  address previous_block(address from, std::size_t reach) const {
    if (from >= limit) return 0;
    for (address at = from & ~address{31}; at != 0 && from - at <= reach + 32;) {
      const std::size_t gap = gap_at(at);
      const address user = gap == 0 ? block_at(at) : 0;
      if (user != 0 && user <= from) return user;
      if (gap != 0) at &= ~(gap - 1);
      if (at != 0) at -= 32;
    }
    return 0;
  }

 private:
  // Three levels keep the address space that the tree takes small, for `ulimit -v`.
  static constexpr std::size_t fan = 4096;
  static constexpr address branch_span = leaf_span * fan;

  [[gnu::noinline]] shadow_byte byte_for(address user) const {
    const shadow_byte* shadow = find(user);
    const shadow_byte value = shadow == nullptr ? shadow_byte{0} : load(*shadow);
    return (value & 16U) == (user & 16) ? value : shadow_byte{0};
  }

  shadow_byte** branch_at(address where) const { return load(branches_[where / branch_span]); }

  shadow_byte* leaf_at(address where) const {
    shadow_byte** branch = branch_at(where);
    return branch == nullptr ? nullptr : load(branch[where / leaf_span % fan]);
  }

  static bool are_eight_zero(const shadow_byte* first) {
    using eight_bytes [[gnu::may_alias]] = word;
    return __atomic_load_n(pointer_at<const eight_bytes>(address_of(first)), __ATOMIC_RELAXED) == 0;
  }

  /// The size of an aligned range around `where` that has no block, or 0.
  std::size_t gap_at(address where) const {
    const shadow_byte* leaf = leaf_at(where);
    if (leaf == nullptr) return branch_at(where) == nullptr ? branch_span : leaf_span;
    return are_eight_zero(leaf + where % leaf_span / 256 * 8) ? 256 : 0;
  }

  address block_at(address where) const {
    const shadow_byte value = __atomic_load_n(find(where), __ATOMIC_ACQUIRE);
    return is_held(state_in(value)) ? where + (value & 16U) : 0;
  }

  shadow_byte** branches_[fan];
};

/// One thread's shortcut to the leaves that it has used. Valid while all zeros.
class recent_leaves {
 public:
  [[gnu::always_inline]] shadow_byte* find(const shadow_map& map, address user) {
    // It keeps the low bits, so that a misaligned pointer matches no entry.
    const address key = ~(user & ~(shadow_map::leaf_span - least_alignment));
    entry& known = entries_[user / shadow_map::leaf_span % 32];
    if (__builtin_expect(known.key == key, 1))
      return pointer_at<shadow_byte>(known.bias + user / 32);
    shadow_byte* shadow = map.find(user);
    if (shadow != nullptr) known = {key, address_of(shadow) - user / 32};
    return shadow;
  }

 private:
  struct entry {
    address key;
    address bias;
  };
  entry entries_[32];
};

HOOKCHECK_DETAIL_GUARD_END
