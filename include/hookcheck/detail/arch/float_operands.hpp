// The operands of the floating-point instruction that a signal has stopped.
#pragma once

#include <ucontext.h>

#include "../sys/arena.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Where their bytes are: in the signal's context, or in the program's memory.
struct float_operands {
  struct part {
    address begin;
    std::size_t size;
  };

  void add(address begin, std::size_t size) { parts[count++] = {begin, size}; }

  part parts[9] = {};
  std::size_t count = 0;
};

#if defined(__x86_64__)

/// An instruction of SSE, AVX or AVX-512, up to its ModRM byte.
struct vector_instruction {
  const unsigned char* modrm;  ///< null if it is none of these
  unsigned map;                ///< 1 for the opcodes behind 0F, 2 for 0F 38, and 3 for 0F 3A
  unsigned prefix;             ///< 0 for none, then 66, F3 and F2
  unsigned rex;                ///< the bits W, R, X and B, which each encoding has in its own way
  unsigned second;             ///< the further source register; 32 if there is none
  std::size_t length = 16;     ///< of a whole vector
  bool is_evex = false;
  bool broadcasts = false;
  unsigned high_register = 0;  ///< 16 or 0, to add to the register of the ModRM byte
};

inline vector_instruction decode_vector_instruction(const unsigned char* code) {
  const auto inverted = [](unsigned byte) { return ~byte & 0xff; };
  if (code[0] == 0xc5) {
    return {code + 3,
            1,
            code[1] & 3U,
            inverted(code[1]) >> 5 & 4,
            inverted(code[1]) >> 3 & 15,
            (code[1] & 4) != 0 ? 32U : 16U};
  }
  if (code[0] == 0xc4 || code[0] == 0x62) {
    vector_instruction it{code + 4,
                          code[1] & 7U,
                          code[2] & 3U,
                          inverted(code[1]) >> 5 | (unsigned{code[2]} >> 4 & 8),
                          inverted(code[2]) >> 3 & 15,
                          (code[2] & 4) != 0 ? 32U : 16U};
    if (code[0] == 0xc4) return it;
    it.modrm = code + 5;
    it.is_evex = true;
    it.broadcasts = (code[3] & 0x10) != 0;
    // Between registers that bit asks for a rounding, whose mode takes the place of the length.
    it.length = it.broadcasts && code[5] >> 6 == 3 ? 64U : 16U << (code[3] >> 5 & 3);
    it.second |= inverted(code[3]) << 1 & 16;
    it.high_register = inverted(code[1]) & 16;
    return it;
  }
  vector_instruction it{nullptr, 1, 0, 0, 32};
  for (; *code == 0x66 || *code == 0xf2 || *code == 0xf3; ++code)
    it.prefix = *code == 0x66 ? 1 : *code == 0xf3 ? 2 : 3;
  if (*code >> 4 == 4) it.rex = *code++ & 15U;
  if (*code++ != 0x0f) return it;
  if (*code == 0x38 || *code == 0x3a) it.map = *code++ == 0x38 ? 2 : 3;
  it.modrm = code + 1;
  return it;
}

/// How many bytes of each operand it computes with.
inline std::size_t width_of(const vector_instruction& it) {
  const unsigned opcode = it.modrm[-1];
  if (it.map == 1 && it.prefix >= 2) return it.prefix == 2 ? 4 : 8;
  if (it.map == 1 && (opcode == 0x2e || opcode == 0x2f)) return it.prefix == 0 ? 4 : 8;  // comisd
  if (it.map == 3 && (opcode == 0x0a || opcode == 0x0b)) return opcode == 0x0a ? 4 : 8;  // roundsd
  const bool is_scalar_fma = it.map == 2 && opcode >= 0x99 && opcode <= 0xbf && (opcode & 9) == 9;
  return !is_scalar_fma ? it.length : (it.rex & 8) != 0 ? 8 : 4;
}

/// The kernel saves the registers as XSAVE does, and marks the area if it has more than FXSAVE's.
inline void add_vector_register(float_operands& into, address area, unsigned number,
                                std::size_t width) {
  const auto add_from = [&](unsigned component, std::size_t offset, std::size_t size) {
    const bool is_saved = *pointer_at<const std::uint32_t>(area + 464) == 0x46505853 &&
                          (*pointer_at<const std::uint64_t>(area + 512) >> component & 1) != 0;
    unsigned answer[4] = {};
    if (is_saved &&
        __get_cpuid_count(13, component, answer, answer + 1, answer + 2, answer + 3) != 0)
      into.add(area + answer[1] + offset, size);
  };
  if (number >= 16) return add_from(7, std::size_t{number - 16} * 64, width);
  into.add(area + 160 + std::size_t{number} * 16, width < 16 ? width : 16);
  if (width > 16) add_from(2, std::size_t{number} * 16, 16);
  if (width > 32) add_from(6, std::size_t{number} * 32, 32);
}

/// 0 for a constant, which is addressed from the instruction. A short displacement counts in
/// `unit`s.
inline address memory_operand_of(const vector_instruction& it, const greg_t* saved,
                                 std::size_t unit) {
  constexpr int places[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                            REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  const unsigned char* next = it.modrm + 1;
  const unsigned mode = unsigned{*it.modrm} >> 6;
  unsigned base = *it.modrm & 7U;
  address where = 0;
  if (mode == 0 && base == 5) return 0;
  if (base == 4) {
    const unsigned index = (unsigned{*next} >> 3 & 7) | (it.rex & 2) << 2;
    if (index != 4) where = static_cast<address>(saved[places[index]]) << (*next >> 6);
    base = *next++ & 7U;
  }
  const bool has_base = mode != 0 || base != 5;
  if (has_base) where += static_cast<address>(saved[places[base | (it.rex & 1) << 3]]);
  std::int32_t displacement = 0;
  if (mode == 2 || !has_base) std::memcpy(&displacement, next, sizeof displacement);
  if (mode == 1) displacement = static_cast<signed char>(*next) * static_cast<std::int32_t>(unit);
  return where + static_cast<address>(std::intptr_t{displacement});
}

/// It may also give a register that the instruction only writes.
inline float_operands float_operands_of(const ucontext_t& context) {
  const greg_t* saved = context.uc_mcontext.gregs;
  const address area = address_of(context.uc_mcontext.fpregs);
  const vector_instruction it = decode_vector_instruction(
      pointer_at<const unsigned char>(static_cast<address>(saved[REG_RIP])));
  float_operands all;
  if (it.modrm == nullptr || area == 0) return all;
  const std::size_t width = width_of(it);
  add_vector_register(all, area,
                      (unsigned{*it.modrm} >> 3 & 7) | (it.rex & 4) << 1 | it.high_register, width);
  if (it.second < 32) add_vector_register(all, area, it.second, width);
  if (*it.modrm >> 6 == 3) {
    const unsigned high = it.is_evex ? (it.rex & 2) << 3 : 0;
    add_vector_register(all, area, (*it.modrm & 7U) | (it.rex & 1) << 3 | high, width);
    return all;
  }
  const std::size_t size = !it.broadcasts ? width : (it.rex & 8) != 0 ? 8 : 4;
  if (const address where = memory_operand_of(it, saved, it.is_evex ? size : 1))
    all.add(where, size);
  return all;
}

#else

/// These CPUs compute in registers only, and this gives them all.
inline float_operands float_operands_of([[maybe_unused]] const ucontext_t& context) {
  float_operands all;
#if defined(__aarch64__)
  // The first record is always that of the vector registers, behind 16 bytes.
  all.add(address_of(context.uc_mcontext.__reserved) + 16, 512);
#elif defined(__powerpc64__)
  all.add(address_of(context.uc_mcontext.fp_regs), 256);
#endif
  return all;
}

#endif

HOOKCHECK_DETAIL_PLAIN_END
