// Jumps on x86-64.
#pragma once

#include "cpu.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The length of a leading `endbr64`, which patchers that respect it write behind.
inline std::size_t x86_64_landing_pad(const code& entry) {
  return entry.word(0) == 0xfa1e0ff3 ? 4 : 0;
}

inline jump decode_x86_64(const code& entry) {
  const std::size_t at = x86_64_landing_pad(entry);
  const std::uint64_t here = entry.origin + at;
  const std::uint64_t first = entry.number(at, 1);
  const std::uint64_t pair = entry.number(at, 2);
  jump found;
  if (first == 0xe9) {  // jmp rel32
    found = {here + 5 + sign_extend(entry.word(at + 1), 32), at + 5};
  } else if (pair == 0xbb49 && entry.number(at + 10, 3) == 0xe3ff41) {  // through r11
    found = {entry.number(at + 2, 8), at + 13};
  } else if (pair == 0xb848 && entry.number(at + 10, 2) == 0xe0ff) {  // through rax
    found = {entry.number(at + 2, 8), at + 12};
  } else if (pair == 0x25ff && entry.word(at + 2) == 0) {  // jmp [rip], then the address
    found = {entry.number(at + 6, 8), at + 14};
  } else if (pair == 0x25ff) {
    found = {here + 6 + sign_extend(entry.word(at + 2), 32), at + 6, true};
  }
  return jump_within(entry, found);
}

inline jump decode_x86_64_call(const code& here) {
  std::size_t at = x86_64_landing_pad(here);
  if (here.number(at, 1) == 0xf2) ++at;  // `bnd`, in the stubs of some linkers
  const std::uint64_t first = here.number(at, 1);
  const bool indirect = here.number(at, 2) == 0x15ff || here.number(at, 2) == 0x25ff;
  if (!indirect && first != 0xe8 && first != 0xe9) return {};
  const std::size_t end = at + (indirect ? 6 : 5);
  return jump_within(here,
                     {here.origin + end + sign_extend(here.word(end - 4), 32), end, indirect});
}

/// A 64-bit `mov` or `add` to the place of `REG_RIP` in a `ucontext_t`, by no stack register.
inline bool is_x86_64_context_store(const code& here) {
  const unsigned prefix = here.bytes[0];
  const unsigned operation = here.bytes[1];
  const unsigned operands = here.bytes[2];
  const bool by_stack = (operands & 7) == 4 || ((operands & 7) == 5 && (prefix & 1) == 0);
  const bool with_constant = operation == 0x81 || operation == 0x83 || operation == 0xc7;
  return (prefix & 0xf8) == 0x48 && operands >> 6 == 2 && !by_stack && here.word(3) == 168 &&
         (operation == 0x89 || operation == 0x01 || (with_constant && (operands & 0x38) == 0));
}

/// `push index` from ld, gold and lld; `push r11; push [rip + …]` from mold.
inline bool is_x86_64_lazy_stub(const code& entry) {
  const std::size_t at = x86_64_landing_pad(entry);
  return entry.number(at, 1) == 0x68 || entry.word(at) == 0x35ff5341;
}

inline constexpr cpu x86_64_cpu = [] {
  cpu it{decode_x86_64, is_x86_64_lazy_stub};
  it.decode_call = decode_x86_64_call;
  it.moves_context = is_x86_64_context_store;
  it.lazy_stubs_are_callable = true;
  it.got_relocation = 6;
  it.pointer_relocation = 1;
  it.breakpoint = 0xcc;
  it.breakpoint_size = 1;
  it.absolute_jump_end = 13;
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
