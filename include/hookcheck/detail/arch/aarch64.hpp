// Jumps on AArch64.
#pragma once

#include "cpu.hpp"

HOOKCHECK_DETAIL_BEGIN

/// The length of a leading `bti c`.
inline std::size_t aarch64_landing_pad(const code& entry) {
  return entry.word(0) == 0xd503245f ? 4 : 0;
}

inline jump decode_aarch64(const code& entry) {
  const std::size_t at = aarch64_landing_pad(entry);
  const std::uint32_t first = entry.word(at);
  const std::uint32_t scratch = first & 31;
  const std::uint32_t branch = 0xd61f0000 | scratch << 5;
  if ((first & 0xfc000000) == 0x14000000) {  // b
    return jump_within(entry, {entry.origin + at + 4 * sign_extend(first, 26), at + 4});
  }
  if (first == (0x58000040 | scratch) && entry.word(at + 4) == branch) {  // ldr, br, address
    return jump_within(entry, {entry.number(at + 8, 8), at + 16});
  }
  // movz and three movk, high part first, then br
  std::uint64_t target = 0;
  for (std::uint32_t part = 0; part < 4; ++part) {
    const std::uint32_t move = entry.word(at + std::size_t{4} * part);
    const std::uint32_t opcode = part == 0 ? 0xd2800000 : 0xf2800000;
    if ((move & 0xffe0001f) != (opcode | (3 - part) << 21 | scratch)) return {};
    target = target << 16 | (move >> 5 & 0xffff);
  }
  return entry.word(at + 16) == branch ? jump_within(entry, {target, at + 20}) : jump{};
}

/// `stp x16, x30, [sp, #-16]!`. It expects the slot's address in x16, so we cannot call it.
inline bool is_aarch64_lazy_stub(const code& entry) {
  return entry.word(aarch64_landing_pad(entry)) == 0xa9bf7bf0;
}

inline constexpr cpu aarch64_cpu = [] {
  cpu it{decode_aarch64, is_aarch64_lazy_stub};
  it.got_relocation = 1025;
  it.pointer_relocation = 257;
  it.breakpoint = 0xd4200000;
  it.breakpoint_size = 4;
  it.absolute_jump_end = 20;
  return it;
}();

HOOKCHECK_DETAIL_END
