// Whether two ways to allocate draw on one heap. No block is given to the other side's release
// before they are shown to.
#pragma once

#include "../sys/mappings.hpp"
#include "calls.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

struct heap_access {
  callee allocate;
  callee release;  ///< its `function` may be 0, and so may that of `allocate` for the second side
  bool is_glibc;
};

struct heap_verdict {
  enum { inconclusive, shared, separate } answer;
  const char* proof;
};

class same_heap_trial {
 public:
  same_heap_trial(const heap_access& one, const heap_access& other, arena& memory)
      : one_(one), other_(other), memory_(memory) {}

  heap_verdict run() {
    // With a hook variable set, glibc is reached only by its aligned calls, which reuse no block.
    const bool comparable = can_cycle(other_) && !has(one_.allocate.entry, aligned);
    if (comparable && takes_freed_block()) return {heap_verdict::shared, nullptr};

    for (std::size_t index = 0; index < count; ++index) {
      others_[index] = take(other_, size);
      ones_[index] = take(one_, size);
    }
    memory_map map{memory_};
    const bool shared = interleaved() || (!comparable && are_glibc_chunks(map));
    const bool foreign = !shared && others_[0] == 0 && are_foreign_to_glibc(map);
    const bool far_apart = !shared && in_different_mappings(map);
    give_back(shared && other_.release.function == 0 ? one_ : other_, others_);
    give_back(shared && one_.release.function == 0 ? other_ : one_, ones_);
    if (shared) return {heap_verdict::shared, nullptr};

    if (comparable && one_.release.function != 0) {
      const heap_verdict verdict = follow_freed_blocks();
      if (verdict.answer != heap_verdict::inconclusive) return verdict;
    }
    if (foreign)
      return {heap_verdict::separate,
              "its test blocks lay outside glibc's heap, and were no chunks of glibc's"};
    if (far_apart) return {heap_verdict::separate, "their test blocks lay in different mappings"};
    return {heap_verdict::inconclusive, nullptr};
  }

 private:
  // A size that bookkeeping rarely uses, within the per-thread caches of the common allocators.
  static constexpr std::size_t size = 576;
  static constexpr std::size_t alignment = 64;
  static constexpr std::size_t count = 4;
  static constexpr address near = 1 << 18;  ///< with guard pages, blocks lie some 70 KiB apart
  using blocks = address[count];

  static bool can_cycle(const heap_access& side) {
    return side.allocate.function != 0 && side.release.function != 0 &&
           (!has(side.allocate.entry, aligned) || !side.is_glibc);
  }

  static address take(const heap_access& side, std::size_t bytes) {
    if (side.allocate.function == 0) return 0;
    if (has(side.allocate.entry, aligned)) bytes = bytes / alignment * alignment;
    return address_of(allocate_by(side.allocate, bytes, alignment));
  }

  static void give(const heap_access& side, address block, std::size_t bytes = size) {
    if (block == 0 || side.release.function == 0) return;
    release_by(side.release, pointer_at<void>(block), bytes, alignment);
  }

  static void give_back(const heap_access& side, const blocks& held) {
    for (const address block : held) give(side, block);
  }

  /// A heap hands out the block that it was just given back; no other heap can.
  bool takes_freed_block() {
    const address freed = take(other_, size);
    give(other_, freed);
    const address taken = take(one_, size);
    const bool equal = freed != 0 && taken == freed;
    if (equal || one_.release.function != 0) {
      give(one_.release.function != 0 ? one_ : other_, taken);
    } else {
      spare_ = taken;
    }
    return equal;
  }

  /// Some heaps reuse a block late, but cut a page into equal parts, which both sides then share.
  bool interleaved() {
    address stride = 0;
    bool between = false;
    for (std::size_t index = 0; index < count; ++index) {
      if (ones_[index] == 0 || others_[index] == 0) return false;
      for (const address low : others_) {
        for (const address high : others_) {
          between = between || (low < ones_[index] && ones_[index] < high && high - low < near);
        }
        address gap = low < ones_[index] ? ones_[index] - low : low - ones_[index];
        while (gap != 0 && gap < near) {
          const address rest = stride % gap;
          stride = gap;
          gap = rest;
        }
      }
    }
    if (between && stride >= size) give(other_, spare_);
    return between && stride >= size;
  }

  static bool has_chunk_header(const mapping* around, address block) {
    if (around == nullptr || block < around->begin + sizeof block || block >= around->end)
      return false;
    const address chunk = load_word(block - sizeof block) & ~address{7};
    return chunk > size && chunk <= size + 2 * alignment && chunk % (2 * sizeof block) == 0;
  }

  const mapping* glibcs_mapping(memory_map& map) const {
    return map.at(others_[0] != 0 ? others_[0] : program_break() - 1);
  }

  /// Whether the first side's blocks lie in glibc's memory, each behind a chunk header that fits.
  bool are_glibc_chunks(memory_map& map) const {
    bool all = other_.is_glibc;
    for (const address block : ones_) all = all && has_chunk_header(glibcs_mapping(map), block);
    return all;
  }

  /// For when hooks have taken every way to get a block of glibc's to compare with.
  bool are_foreign_to_glibc(memory_map& map) const {
    bool all = other_.is_glibc;
    for (const address block : ones_) {
      const mapping* around = all ? map.at(block) : nullptr;
      all = around != nullptr && around != glibcs_mapping(map) && !has_chunk_header(around, block);
    }
    return all;
  }

  bool in_different_mappings(memory_map& map) const {
    for (const address mine : ones_) {
      for (const address theirs : others_) {
        if (map.at(mine) == nullptr || map.at(theirs) == nullptr ||
            map.at(mine) == map.at(theirs)) {
          return false;
        }
      }
    }
    return true;
  }

  /// Looks for the first side's freed blocks in the second side's heap, at the larger sizes that a
  /// wrapper would have asked for.
  heap_verdict follow_freed_blocks() const {
    for (std::size_t bytes = size; bytes <= 16 * size;
         bytes += bytes < size + 256 ? 16 : bytes / 256 * 16) {
      const address found = take(other_, bytes);
      give(other_, found, bytes);
      for (const address block : ones_) {
        if (found == 0 || block == 0 || block - found >= bytes) continue;
        if (block == found) return {heap_verdict::shared, nullptr};
        if (bytes - (block - found) < size) continue;
        return {heap_verdict::separate, "one puts a header of its own before the other's blocks"};
      }
    }
    if (reuses(one_) && reuses(other_) && !has(other_.allocate.entry, aligned)) {
      return {heap_verdict::separate, "each reused its own freed test block, and not the other's"};
    }
    return {heap_verdict::inconclusive, nullptr};
  }

  static bool reuses(const heap_access& side) {
    const address first = take(side, size);
    give(side, first);
    const address second = take(side, size);
    give(side, second);
    return first != 0 && first == second;
  }

  heap_access one_;
  heap_access other_;
  arena& memory_;
  blocks ones_ = {};
  blocks others_ = {};
  address spare_ = 0;
};

HOOKCHECK_DETAIL_PLAIN_END
