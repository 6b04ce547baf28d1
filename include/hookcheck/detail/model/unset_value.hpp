// What `--fill=nan` puts into new blocks.
#pragma once

#include <cstdint>

#include "../sys/namespace.hpp"

HOOKCHECK_DETAIL_BEGIN

/// A signalling NaN as a double. As floats, its low half is a signalling NaN, and its high half a
/// quiet one: no high half of a double's NaN is anything else.
inline constexpr std::uint64_t unset_pattern = 0x7ff4dead7fa0dead;

constexpr bool is_half_of_unset(std::uint32_t value) {
  return value == unset_pattern >> 32 || value == (unset_pattern & 0xffffffff);
}

HOOKCHECK_DETAIL_END
