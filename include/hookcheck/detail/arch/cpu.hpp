// What the rest of the library needs to know of a CPU. Each decoder is a pure function of bytes,
// and compiles on every host.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../sys/namespace.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The first bytes of a function, and where they are.
struct code {
  static constexpr std::size_t capacity = 40;
  std::uint64_t origin = 0;
  std::size_t size = 0;
  unsigned char bytes[capacity] = {};

  /// A little-endian number; bytes past the end count as zero.
  std::uint64_t number(std::size_t at, std::size_t width) const {
    std::uint64_t value = 0;
    for (std::size_t index = at + width; index-- > at;) {
      value = value << 8 | (index < size ? bytes[index] : 0U);
    }
    return value;
  }

  std::uint32_t word(std::size_t at) const { return static_cast<std::uint32_t>(number(at, 4)); }
};

/// An unconditional jump at the start of a function.
struct jump {
  std::uint64_t target = 0;
  std::size_t end = 0;    ///< its end, counted from the function's start; 0 if there is no jump
  bool indirect = false;  ///< `target` is a cell that holds the destination
};

inline jump jump_within(const code& entry, jump found) {
  return found.end <= entry.size ? found : jump{};
}

/// The low `bits` of `value`, taken as signed.
inline std::uint64_t sign_extend(std::uint64_t value, unsigned bits) {
  const std::uint64_t sign = std::uint64_t{1} << (bits - 1);
  return ((value & (2 * sign - 1)) ^ sign) - sign;
}

inline jump calls_are_not_decoded(const code& /*here*/) { return {}; }
inline bool stores_are_not_decoded(const code& /*here*/) { return false; }
inline std::size_t no_local_entry(unsigned char /*other*/) { return 0; }
inline bool hooks_need_no_change(std::uint64_t /*before*/, std::uint64_t /*after*/) {
  return false;
}

struct cpu {
  jump (*decode_jump)(const code&) = nullptr;
  bool (*is_lazy_stub)(const code&) = nullptr;  ///< what an unbound slot points to
  /// From `st_other`: how far into a function its own object may enter it.
  std::size_t (*local_entry_offset)(unsigned char) = no_local_entry;
  /// Whether a patcher changes this instruction of its own hook into that, and diverts nothing.
  bool (*prepares_hook)(std::uint64_t, std::uint64_t) = hooks_need_no_change;
  /// A call or a jump anywhere in a function.
  jump (*decode_call)(const code&) = calls_are_not_decoded;
  /// Whether the instruction may change where a signal's context goes on.
  bool (*moves_context)(const code&) = stores_are_not_decoded;
  bool lazy_stubs_are_callable = false;  ///< whether a plain call to one binds the slot
  unsigned got_relocation = 0;           ///< `GLOB_DAT`
  unsigned pointer_relocation = 0;       ///< a whole address, in data
  std::uint32_t breakpoint = 0;
  std::size_t breakpoint_size = 0;
  std::size_t absolute_jump_end = 0;  ///< the bytes of a function that a jump to any address takes
};

HOOKCHECK_DETAIL_PLAIN_END
