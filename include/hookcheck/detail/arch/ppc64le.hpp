// Jumps on little-endian 64-bit PowerPC.
#pragma once

#include "cpu.hpp"

HOOKCHECK_DETAIL_BEGIN

/// `lis, ori, sldi 32, oris, ori` into r11, `mtctr`, `bctr`. Patchers write it at
/// the local entry point, 8 bytes in, and aim it at the local entry point of their hook.
inline jump decode_ppc64le(const code& entry) {
  constexpr std::uint32_t shift = 0x796b07c6;
  constexpr std::uint32_t recording_shift = shift | 1;  // `sldi.`, which one patcher writes
  constexpr std::uint32_t shape[] = {0x3d600000, 0x616b0000, shift,     0x656b0000,
                                     0x616b0000, 0x7d6903a6, 0x4e800420};
  std::uint64_t target = 0;
  std::size_t at = 8;
  for (const std::uint32_t expected : shape) {
    const bool has_immediate = (expected & 0xffff) == 0;
    std::uint32_t found = entry.word(at);
    if (found == recording_shift) found = shift;
    if ((has_immediate ? found & 0xffff0000 : found) != expected) return {};
    if (has_immediate) target = target << 16 | (found & 0xffff);
    at += 4;
  }
  return jump_within(entry, {target, at});
}

/// One `b` into the resolver, which expects the caller's table of contents in r2.
inline bool is_ppc64le_lazy_stub(const code& entry) {
  return (entry.word(0) & 0xfc000003) == 0x48000000;
}

/// The top three bits of `st_other` are the logarithm of the bytes that set up r2.
inline std::size_t ppc64le_local_entry_offset(unsigned char other) {
  const unsigned power = unsigned{other} >> 5U;
  return power < 2 ? 0 : std::size_t{1} << power;
}

/// A hook is entered with its victim's r2, so the patcher turns `nop`s in it into a load of r2.
inline bool prepares_ppc64le_hook(std::uint64_t before, std::uint64_t after) {
  const std::uint64_t operation = after >> 16;  // lis, ori, sldi or oris
  return before == 0x60000000 &&
         (operation == 0x3c40 || operation == 0x6042 || operation == 0x7842 || operation == 0x6442);
}

// The table of contents holds plain addresses, so one relocation type serves for both.
inline constexpr cpu ppc64le_cpu = [] {
  cpu it{decode_ppc64le, is_ppc64le_lazy_stub, ppc64le_local_entry_offset, prepares_ppc64le_hook};
  it.got_relocation = 20;
  it.pointer_relocation = 38;
  it.breakpoint = 0x7fe00008;
  it.breakpoint_size = 4;
  it.absolute_jump_end = 36;
  return it;
}();

HOOKCHECK_DETAIL_END
