// Reading and writing the bytes around a block, which no tool may take for the program's doing.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../../../annotate.hpp"
#include "../../arch/native.hpp"
#include "../../sys/raw.hpp"
#include "../interpose/replacement.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

static_assert(sizeof(address) == 8, "the guard needs a 64-bit target");

// For the few functions that touch the bytes of a block. No sanitizer may check them.
#if defined(HOOKCHECK_DETAIL_ASAN) || defined(HOOKCHECK_DETAIL_TSAN)
#define HOOKCHECK_DETAIL_UNSANITIZED __attribute__((no_sanitize_address, no_sanitize_thread))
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

// ThreadSanitizer does not take fences, and sees none of the bytes that these order.
inline void order_stores() {
#ifndef HOOKCHECK_DETAIL_TSAN
  __atomic_thread_fence(__ATOMIC_RELEASE);
#endif
}
inline void order_loads() {
#ifndef HOOKCHECK_DETAIL_TSAN
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
#endif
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

/// A mask for the first `count` bytes of a word, which are fewer than eight.
constexpr word first_bytes(std::size_t count) {
  return is_little_endian ? ~(~word{0} << 8 * count) : ~(~word{0} >> 8 * count);
}

using word_pair = word __attribute__((vector_size(16)));
struct [[gnu::packed, gnu::may_alias]] loose_pair {
  word_pair value;
};
HOOKCHECK_DETAIL_UNSANITIZED inline word_pair peek_pair(address where) {
  return pointer_at<const loose_pair>(where)->value;
}
HOOKCHECK_DETAIL_UNSANITIZED inline void poke_pair(address where, word pattern) {
  pointer_at<loose_pair>(where)->value = word_pair{pattern, pattern};
}

inline void fill(address begin, std::size_t size, word pattern) {
  std::size_t at = 0;
  for (; at + 64 <= size; at += 64) {
    poke_pair(begin + at, pattern);
    poke_pair(begin + at + 16, pattern);
    poke_pair(begin + at + 32, pattern);
    poke_pair(begin + at + 48, pattern);
  }
  for (; at + 8 <= size; at += 8) poke(begin + at, pattern);
  for (; at < size; ++at) poke_byte(begin + at, byte_of(pattern, at));
}

inline bool is_filled(address begin, std::size_t size, word pattern) {
  const word_pair pair = {pattern, pattern};
  word_pair differences = {};
  std::size_t at = 0;
  for (; at + 64 <= size; at += 64) {
    differences |= (peek_pair(begin + at) ^ pair) | (peek_pair(begin + at + 16) ^ pair) |
                   (peek_pair(begin + at + 32) ^ pair) | (peek_pair(begin + at + 48) ^ pair);
  }
  word changed = differences[0] | differences[1];
  for (; at + 8 <= size; at += 8) changed |= peek(begin + at) ^ pattern;
  for (; at < size; ++at) changed |= word{peek_byte(begin + at)} ^ byte_of(pattern, at);
  return changed == 0;
}

/// Fills `poisoned_end` bytes at each end. The pieces overlap in a short block, which spares a
/// branch on the size that no processor could predict.
[[gnu::always_inline]] inline void fill_ends(address user, std::size_t size, word pattern) {
  if (size < 8)
    return poke(user, (peek(user) & ~first_bytes(size)) | (pattern & first_bytes(size)));
  if (__builtin_expect(size < 16, 0)) {
    poke(user, pattern);
    return poke(user + size - 8, pattern);
  }
  const std::size_t inset = smaller(16, size - 16);
  poke_pair(user, pattern);
  poke_pair(user + inset, pattern);
  poke_pair(user + size - 16 - inset, pattern);
  poke_pair(user + size - 16, pattern);
}

[[gnu::always_inline]] inline bool has_poisoned_ends(address user, std::size_t size) {
  if (__builtin_expect(size < 16, 0)) {
    if (size < 8) return ((peek(user) ^ poison) & first_bytes(size)) == 0;
    return ((peek(user) ^ poison) | (peek(user + size - 8) ^ poison)) == 0;
  }
  const word_pair pattern = {poison, poison};
  const std::size_t inset = smaller(16, size - 16);
  const word_pair changed = (peek_pair(user) ^ pattern) | (peek_pair(user + inset) ^ pattern) |
                            (peek_pair(user + size - 16 - inset) ^ pattern) |
                            (peek_pair(user + size - 16) ^ pattern);
  return (changed[0] | changed[1]) == 0;
}

HOOKCHECK_DETAIL_GUARD_END
