// How a program asks for a block, and gives it back.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../sys/namespace.hpp"

HOOKCHECK_DETAIL_BEGIN

/// The calls that made a block, and must release it.
enum class heap_api : unsigned char { wrapper, malloc, scalar_new, array_new };

/// For a size or an alignment of which a call says nothing.
inline constexpr std::size_t not_given = ~std::size_t{0};

inline constexpr std::size_t least_alignment = 16;

constexpr bool is_power_of_two(std::size_t value) {
  return value != 0 && (value & (value - 1)) == 0;
}

/// The product, or a size that no allocator grants.
constexpr std::size_t total_size(std::size_t count, std::size_t size) {
  return size != 0 && count > SIZE_MAX / size ? SIZE_MAX : count * size;
}

HOOKCHECK_DETAIL_END
