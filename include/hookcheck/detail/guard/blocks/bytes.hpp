// Reading and writing the bytes around a block, which no tool may take for the program's doing.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../../../annotate.hpp"
#include "../../arch/native.hpp"
#include "../../sys/raw.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

static_assert(sizeof(address) == 8, "the guard needs a 64-bit target");

// For the few functions that touch the bytes of a block. AddressSanitizer must not check them.
#ifdef HOOKCHECK_DETAIL_ASAN
#define HOOKCHECK_DETAIL_UNSANITIZED __attribute__((no_sanitize_address))
#else
#define HOOKCHECK_DETAIL_UNSANITIZED __attribute__((always_inline))
#endif

using word = std::uint64_t;

inline constexpr std::size_t poisoned_end = 32;
inline constexpr word poison = 0xdbdbdbdbdbdbdbdb;  // no valid pointer, and -3e134 as a double

constexpr address round_up(address value, std::size_t step) {
  return (value + step - 1) & ~(step - 1);
}
constexpr std::size_t smaller(std::size_t one, std::size_t other) {
  return one < other ? one : other;
}
constexpr std::size_t larger(std::size_t one, std::size_t other) {
  return one < other ? other : one;
}

// The rear canary need not be aligned.
struct [[gnu::packed, gnu::may_alias]] loose_word {
  word value;
};
HOOKCHECK_DETAIL_UNSANITIZED inline word peek(address where) {
  return pointer_at<const loose_word>(where)->value;
}
HOOKCHECK_DETAIL_UNSANITIZED inline void poke(address where, word value) {
  pointer_at<loose_word>(where)->value = value;
}
HOOKCHECK_DETAIL_UNSANITIZED inline unsigned char peek_byte(address where) {
  return *pointer_at<const volatile unsigned char>(where);
}
HOOKCHECK_DETAIL_UNSANITIZED inline void poke_byte(address where, unsigned char value) {
  *pointer_at<volatile unsigned char>(where) = value;
}

/// The byte at `index` of an endless repetition of `pattern`.
constexpr unsigned char byte_of(word pattern, std::size_t index) {
  const std::size_t place = is_little_endian ? index % 8 : 7 - index % 8;
  return static_cast<unsigned char>(pattern >> (8 * place));
}

inline void fill(address begin, std::size_t size, word pattern) {
  std::size_t at = 0;
  for (; at + 8 <= size; at += 8) poke(begin + at, pattern);
  for (; at < size; ++at) poke_byte(begin + at, byte_of(pattern, at));
}

inline bool is_filled(address begin, std::size_t size, word pattern) {
  word changed = 0;
  std::size_t at = 0;
  for (; at + 8 <= size; at += 8) changed |= peek(begin + at) ^ pattern;
  for (; at < size; ++at) changed |= word{peek_byte(begin + at)} ^ byte_of(pattern, at);
  return changed == 0;
}

using word_pair = word __attribute__((vector_size(16)));
struct [[gnu::packed, gnu::may_alias]] loose_pair {
  word_pair value;
};

/// Poisons `poisoned_end` bytes at each end. The pieces overlap in a short block, which spares a
/// branch on the size that no processor could predict.
HOOKCHECK_DETAIL_UNSANITIZED inline void poison_ends(address user, std::size_t size) {
  if (size < 8) return fill(user, size, poison);
  if (size < 16) {
    poke(user, poison);
    return poke(user + size - 8, poison);
  }
  const word_pair pattern = {poison, poison};
  const std::size_t inset = smaller(16, size - 16);
  pointer_at<loose_pair>(user)->value = pattern;
  pointer_at<loose_pair>(user + inset)->value = pattern;
  pointer_at<loose_pair>(user + size - 16 - inset)->value = pattern;
  pointer_at<loose_pair>(user + size - 16)->value = pattern;
}

HOOKCHECK_DETAIL_UNSANITIZED inline bool has_poisoned_ends(address user, std::size_t size) {
  if (size < 8) return is_filled(user, size, poison);
  if (size < 16) return ((peek(user) ^ poison) | (peek(user + size - 8) ^ poison)) == 0;
  const word_pair pattern = {poison, poison};
  const std::size_t inset = smaller(16, size - 16);
  const word_pair changed =
      (pointer_at<const loose_pair>(user)->value ^ pattern) |
      (pointer_at<const loose_pair>(user + inset)->value ^ pattern) |
      (pointer_at<const loose_pair>(user + size - 16 - inset)->value ^ pattern) |
      (pointer_at<const loose_pair>(user + size - 16)->value ^ pattern);
  return (changed[0] | changed[1]) == 0;
}

HOOKCHECK_DETAIL_GUARD_END
