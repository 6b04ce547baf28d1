// From any address to the span that holds it, in constant time.
//
// The address space is cut into granules, and no span is shorter than one. Each granule's entry
// names the span that holds its first byte, and says how far before that byte the span begins. So
// an address lies either in the span of its own granule, or in that of the next.
#pragma once

#include "block.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// It takes no lock, since each entry is written only for the span that owns it. It never gives
/// memory back.
class page_map {
 public:
  static constexpr unsigned usual_shift = 16;
  /// For a process in which every block is alone.
  static constexpr unsigned fine_shift = 8;

  void start(unsigned shift) { shift_ = shift; }
  std::size_t granule() const { return std::size_t{1} << shift_; }

  /// The entry of the only span that may hold `where`, or 0.
  [[gnu::always_inline]] address entry_for(address where, unsigned shift) const {
    const address* leaf = load(leaves_[where >> 32 & 0xffff]);
    if (__builtin_expect(leaf == nullptr, 0)) return 0;
    const address* entries = leaf + (static_cast<std::uint32_t>(where) >> shift);
    const address to_last_byte = ~where & ((address{1} << shift) - 1);
    // By an index, since no processor could predict the branch.
    return load(entries[static_cast<std::size_t>(to_last_byte < load(entries[1]) >> 48)]);
  }

  static span* span_in(address entry) { return pointer_at<span>(entry & (limit - 64)); }

  /// The capacity of a small slab's slots, so that a `free` need not wait for the descriptor to
  /// know where the rear canary is.
  static std::size_t capacity_in(address entry) { return entry % 64 * 16; }

  span* candidate(address where, unsigned shift) const { return span_in(entry_for(where, shift)); }

  [[gnu::noinline]] span* find(address where) const {
    span* found = candidate(where, shift_);
    return found != nullptr && where >= found->begin && where < found->end ? found : nullptr;
  }

  /// False if memory is exhausted.
  [[gnu::noinline]] bool add(span& it) {
    if (it.end >= limit) return false;
    for (address leaf = it.begin >> 32; leaf <= (it.end - 1) >> 32; ++leaf) {
      if (map_once(leaves_[leaf], (per_leaf() + 1) * sizeof(address)) == nullptr) return false;
    }
    for (address at = round_up(it.begin, granule()); at < it.end; at += granule())
      set(at, smaller(at - it.begin, 0xffff) << 48 | address_of(&it) | (it.size_class + 1U) % 64,
          it);
    return true;
  }

  [[gnu::noinline]] void remove(const span& it) {
    for (address at = round_up(it.begin, granule()); at < it.end; at += granule()) set(at, 0, it);
  }

 private:
  static constexpr address limit = address{1} << 48;

  std::size_t per_leaf() const { return std::size_t{1} << (32 - shift_); }

  /// A leaf ends with a copy of the next one's first entry.
  void set(address granule_start, address entry, const span& owner) {
    const std::size_t index = static_cast<std::uint32_t>(granule_start) >> shift_;
    store(leaves_[granule_start >> 32][index], entry);
    if (index == 0 && owner.begin < granule_start)
      store(leaves_[(granule_start >> 32) - 1][per_leaf()], entry);
  }

  unsigned shift_;
  address* leaves_[limit >> 32];
};

HOOKCHECK_DETAIL_GUARD_END
