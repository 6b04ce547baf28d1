// The sizes of slots. Each has a canary in front, room for a block, and a canary behind:
//
//   | lead | capacity | tail | lead | capacity | tail | ...
//
// What a block leaves of the capacity is canary too.
#pragma once

#include "../../model/heap_api.hpp"
#include "bytes.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline constexpr std::size_t least_canary = 8;
/// No CPU has smaller pages.
inline constexpr std::size_t least_page = 4096;

/// Up to this size the classes are 16 bytes apart, and have the least canaries.
inline constexpr std::size_t greatest_small = 512;
inline constexpr std::size_t small_classes = greatest_small / 16;

/// A block of this size is an array, and too large for a slot.
inline constexpr std::size_t least_array = std::size_t{64} << 10;

/// Above the small ones there are eight to each power of two.
inline constexpr std::size_t class_count = small_classes + std::size_t{8} * 7;

constexpr std::size_t small_class_of(std::size_t size) { return (size - 1) / 16; }

/// For up to `least_array` bytes.
constexpr std::size_t class_of(std::size_t room) {
  if (room <= greatest_small) return small_class_of(larger(room, 1));
  const auto power = static_cast<std::size_t>(63 - __builtin_clzl(room - 1));
  return small_classes + 8 * (power - 9) + ((room - 1) >> (power - 3) & 7);
}

struct slot_shape {
  std::size_t lead;
  std::size_t capacity;
  std::size_t tail;

  constexpr std::size_t stride() const { return lead + capacity + tail; }
};

/// The canaries of a larger class take a sixteenth, since an overrun may skip a whole row.
constexpr slot_shape shape_of(std::size_t size_class) {
  if (size_class < small_classes) return {least_canary, 16 * (size_class + 1), least_canary};
  const std::size_t step = size_class - small_classes;
  const std::size_t capacity = (9 + step % 8) << (6 + step / 8);
  const std::size_t quarter = round_up(capacity / 64, 16);
  return {quarter, capacity, 3 * quarter};
}

static_assert(class_of(least_array) == class_count - 1 &&
              shape_of(class_count - 1).capacity == least_array);

/// The capacity that a block needs. One that starts a page has its last page to itself, since
/// `mprotect` and `madvise` round a length up.
inline std::size_t room_for(std::size_t size, std::size_t alignment) {
  return (alignment < least_page ? size : round_up(size, smaller(alignment, page_size()))) +
         alignment - least_alignment;
}

HOOKCHECK_DETAIL_GUARD_END
