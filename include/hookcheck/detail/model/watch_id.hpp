// The id that names a violation's blocks in another run. In hexadecimal digits it is
//
//   target (1) | site within its page (3) | hash of that page (2) | size (3) | ordinal (4)
//
// None of these depends on the address layout. The last two are optional, and only rank the site's
// blocks, since they may differ between ranks and runs.
#pragma once

#include "../sys/text.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// A value below `front` is for an overflow, and is the distance from the block's end to the
/// damage.
enum class watch_target : unsigned char { end = 0, front = 8, freed, stacks };

struct watch_id {
  watch_target target;
  std::uint32_t site;  ///< five digits; 0 stands for any
  std::uint32_t size;  ///< a `size_hash`; 0 stands for any
  std::uint32_t ordinal;
};

constexpr std::uint32_t size_hash(std::size_t size) {
  return static_cast<std::uint32_t>(size % 4093 + 1);
}

constexpr std::uint32_t site_hash(address in_object) {
  return static_cast<std::uint32_t>(in_object % 4096 << 8 | (in_object / 4096 % 251 + 1));
}

[[gnu::noinline, gnu::cold]] inline bool read_watch_id(text digits, watch_id& id) {
  const std::size_t count = digits.size();
  if (count < 6 || count > 13) return false;
  const std::uint64_t value = take_number(digits, 16) << 4 * (13 - count);
  const auto part = [=](unsigned shift, std::uint32_t mask) {
    return static_cast<std::uint32_t>(value >> shift) & mask;
  };
  id = {static_cast<watch_target>(part(48, 0xf)), part(28, 0xfffff), part(16, 0xfff),
        part(0, 0xffff)};
  return digits.empty();
}

[[gnu::noinline, gnu::cold]] inline text print_watch_id(arena& memory, const watch_id& id) {
  const std::uint64_t value = (0x10 | static_cast<std::uint64_t>(id.target)) << 48 |
                              std::uint64_t{id.site} << 28 | id.size << 16 | id.ordinal;
  return after(format(memory, "{}", {hex{value}}), 3);  // the 1 in front keeps the zeros
}

HOOKCHECK_DETAIL_PLAIN_END
