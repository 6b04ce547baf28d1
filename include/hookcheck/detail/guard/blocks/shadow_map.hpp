// Which addresses are guarded blocks: one byte for every 32 bytes of address space, in a tree that
// is mapped as it is needed. Blocks are more than 32 bytes apart, so none shares its byte.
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

/// A shadow byte covers two aligned addresses, so it also records which of them is meant.
constexpr shadow_byte shadow_for(address user, block_state now) {
  return static_cast<shadow_byte>((user & 16) | static_cast<shadow_byte>(now));
}

inline void set_state(shadow_byte* shadow, address user, block_state now) {
  __atomic_store_n(shadow, shadow_for(user, now), __ATOMIC_RELEASE);
}

inline bool has_state(const shadow_byte* shadow, address user, block_state now) {
  return __atomic_load_n(shadow, __ATOMIC_ACQUIRE) == shadow_for(user, now);
}

/// Valid while all zeros. It takes no lock, and never gives memory back.
class shadow_map {
 public:
  static constexpr address limit = address{1} << 48;

  /// Null if no block has ever begun near `user`.
  [[gnu::always_inline]] shadow_byte* find(address user) const {
    if ((user & ~(limit - least_alignment)) != 0) return nullptr;
    shadow_byte* leaf = leaf_at(user);
    return leaf == nullptr ? nullptr : leaf + user % leaf_span / 32;
  }

  /// Null if memory is exhausted.
  shadow_byte* find_or_add(address user) {
    if (user >= limit) return nullptr;
    shadow_byte** branch = grow(branches_[user / branch_span], fan * sizeof(shadow_byte*));
    if (branch != nullptr) grow(branch[user / leaf_span % fan], leaf_span / 32);
    return find(user);
  }

  [[gnu::noinline]] block_state state_of(address user) const {
    const shadow_byte* shadow = find(user);
    const shadow_byte value =
        shadow == nullptr ? shadow_byte{0} : __atomic_load_n(shadow, __ATOMIC_ACQUIRE);
    return (value & 16U) == (user & 16) ? static_cast<block_state>(value & 15)
                                        : block_state::unknown;
  }

  /// The first live or quarantined block whose shadow byte is that of `from` or a later one, or 0.
  address next_block(address from) const {
    for (address at = from & ~address{31}; at < limit;) {
      const std::size_t gap = gap_at(at);
      if (const address user = gap == 0 ? block_at(at) : 0) return user;
      at = round_up(at + 1, gap == 0 ? 32 : gap);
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
  static constexpr address leaf_span = address{1} << 24;
  static constexpr address branch_span = leaf_span * fan;

  shadow_byte** branch_at(address where) const { return load(branches_[where / branch_span]); }

  shadow_byte* leaf_at(address where) const {
    shadow_byte** branch = branch_at(where);
    return branch == nullptr ? nullptr : load(branch[where / leaf_span % fan]);
  }

  /// The size of an aligned range around `where` that has no block, or 0.
  std::size_t gap_at(address where) const {
    using eight_bytes [[gnu::may_alias]] = word;
    const shadow_byte* leaf = leaf_at(where);
    if (leaf == nullptr) return branch_at(where) == nullptr ? branch_span : leaf_span;
    const auto* bytes = pointer_at<const eight_bytes>(address_of(leaf)) + where % leaf_span / 256;
    return __atomic_load_n(bytes, __ATOMIC_RELAXED) == 0 ? 256 : 0;
  }

  address block_at(address where) const {
    const shadow_byte value = __atomic_load_n(find(where), __ATOMIC_ACQUIRE);
    const auto now = static_cast<block_state>(value & 15);
    return now == block_state::unknown || now == block_state::released ? 0 : where + (value & 16U);
  }

  template <class Node>
  static Node* grow(Node*& slot, std::size_t size) {
    Node* present = load(slot);
    if (present != nullptr) return present;
    auto* added = static_cast<Node*>(map_pages(size, MAP_NORESERVE));
    if (added == nullptr || __atomic_compare_exchange_n(&slot, &present, added, false,
                                                        __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
      return added;
    }
    unmap_pages(added, size);
    return present;
  }

  shadow_byte** branches_[fan];
};

HOOKCHECK_DETAIL_GUARD_END
